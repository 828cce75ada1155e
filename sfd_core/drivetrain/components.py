"""Gear stages and bearings. Each knows its own kinematics, relative to the shaft that drives it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from sfd_core.drivetrain.parts import BEARING_DAMAGE, Part
from sfd_core.storage.codec import stored


@stored("gear pair")
@dataclass(frozen=True)
class GearPair:
    """A stage of two gears on fixed axes, by their tooth counts.

    The rest of the library knows a stage only by `ratio`, `mesh_order`, `gears` and `parts`. A
    planetary stage would be another class with those four.
    """

    driving: int
    driven: int

    @property
    def ratio(self) -> float:
        """Turns of the output shaft in one turn of the stage's input."""
        return self.driving / self.driven

    @property
    def mesh_order(self) -> float:
        """Tooth engagements in one turn of the stage's input."""
        return self.driving

    @property
    def gears(self) -> dict[str, int]:
        """Tooth counts by role. A damaged tooth comes back after that many engagements."""
        return {"driving": self.driving, "driven": self.driven}

    def parts(self, name: str, input_order: float) -> Iterator[Part]:
        mesh = input_order * self.mesh_order
        for role, teeth in self.gears.items():
            yield Part(f"{name}.{role}", "tooth", mesh / teeth, mesh / teeth, mesh)
            yield Part(f"{name}.{role}", "runout", mesh / teeth, mesh / teeth, mesh)
        yield Part(name, "wear", mesh, input_order, mesh)


@stored("bearing")
@dataclass(frozen=True)
class Bearing:
    """A rolling bearing with a fixed outer ring. Its orders are per turn of its own shaft."""

    name: str
    shaft: int
    """1 is the input shaft."""
    bpfo: float
    """Ball pass frequency of the outer race."""
    bpfi: float
    """Ball pass frequency of the inner race."""
    bsf: float | None = None
    """Ball spin frequency."""

    @classmethod
    def from_geometry(
        cls, name: str, shaft: int, balls: int, diameter_ratio: float, contact_angle: float = 0
    ) -> Self:
        """From the ball diameter over the pitch diameter, and the contact angle in degrees."""
        x = diameter_ratio * math.cos(math.radians(contact_angle))
        bsf = (1 - x * x) / (2 * diameter_ratio)
        return cls(name, shaft, balls / 2 * (1 - x), balls / 2 * (1 + x), bsf)

    @property
    def ftf(self) -> float:
        """Fundamental train frequency: the cage's speed. BPFO and BPFI add up to the ball count."""
        return self.bpfo / (self.bpfo + self.bpfi)

    def parts(self, shaft_order: float) -> Iterator[Part]:
        # A damaged ball strikes both races in each of its turns.
        orders = self.bpfo, self.bpfi, self.bsf and 2 * self.bsf, self.ftf
        for damage, order in zip(BEARING_DAMAGE, orders, strict=True):
            if order:
                yield Part(self.name, damage, order * shaft_order, shaft_order)
