"""What can be wrong with a drivetrain, and where each kind of damage shows."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

Damage = Literal[
    "tooth",
    "runout",
    "wear",
    "belt",
    "unbalance",
    "misalignment",
    "outer",
    "inner",
    "ball",
    "cage",
    "level",
]
BEARING_DAMAGE: tuple[Damage, ...] = ("outer", "inner", "ball", "cage")


@dataclass(frozen=True)
class Shaft:
    """Orders count events in a turn of the input shaft."""

    order: float
    """Its speed. That of a planet is counted against its carrier."""
    section: int = 0
    """The stage whose belt drives it, or 0. Only within a section are the ratios exact."""
    carrier: float | None = None
    """For a planet, the order at which it is carried round."""


@dataclass(frozen=True)
class Mesh:
    """The teeth of one stage, engaging."""

    stage: str
    order: float
    gears: tuple[tuple[str, int], ...]
    """Each one's role and teeth."""
    section: int = 0
    planets: int = 1
    carrier: float = 0.0
    """The order at which the planets are carried past a sensor."""

    @property
    def reach(self) -> float:
        """How far to either side of a harmonic the passing planets spread its power, in orders."""
        return (self.planets + 0.5) * self.carrier

    def lines(self, count: int) -> np.ndarray:
        """(2, count): the orders of the strongest line of each harmonic, and of its mirror image.

        Planets that engage out of step cancel a harmonic, and leave the sidebands around it. The
        side of the nearest depends on which member turns, and on how the planets are spaced.
        """
        k, (_, ring) = np.arange(1, count + 1), self.gears[-1]
        nearest = (self.planets // 2 - k * ring) % self.planets - self.planets // 2
        return k * self.order + np.outer([1, -1], nearest) * self.carrier


@dataclass(frozen=True)
class Part:
    """One kind of damage on one component."""

    component: str
    """Such as "stage1.driving", "stage2", "shaft1", or the name of a bearing or an order."""
    damage: Damage
    order: float
    """How often the damage repeats; 0 if it has a frequency of its own."""
    shaft: Shaft
    """The one that carries the component."""
    mesh: Mesh | None = None
    teeth: int = 0
    """Of a gear."""
    strikes: int = 1
    """How often a bad tooth strikes in one turn of its gear, at even intervals."""
    modulation: float = 0.0
    """The order at which a bearing's impacts swell and fade."""
    channel: int | None = None
    """A bearing's nearest sensor, among the vibration channels and counted from 0."""
    hz: float = 0.0
    width: float = 0.0
    """If it is a band, how far that reaches to either side, as a share of its centre."""

    @property
    def name(self) -> str:
        """As `[faults]` and `findings` spell it, such as "stage1.driving.tooth"."""
        return f"{self.component}.{self.damage}"

    @property
    def is_a_line(self) -> bool:
        """Whether the damage shows as a line at its order, and not as impacts or sidebands."""
        return self.damage in ("unbalance", "misalignment", "wear", "level") and not self.width

    @property
    def engagements(self) -> float:
        """Of a gear's teeth, from one strike of a bad one to the next."""
        return self.teeth / self.strikes

    def frequency(self, rpm: float) -> float:
        """In Hz, at this speed of the input shaft."""
        return self.hz or self.order * rpm / 60

    def turns_with(self, other: Part) -> bool:
        return math.isclose(self.shaft.order, other.shaft.order)

    def sounds_like(self, other: Part) -> bool:
        """Whether nothing can tell them apart, as with a tooth of two gears on one shaft."""
        same_rate = math.isclose(self.frequency(60), other.frequency(60), rel_tol=0.01)
        apart = self.damage in ("runout", "level") or self.is_heard_apart_from(other)
        return self == other or (self.damage == other.damage and same_rate and not apart)

    def is_heard_apart_from(self, other: Part) -> bool:
        return None not in (self.channel, other.channel) and self.channel != other.channel
