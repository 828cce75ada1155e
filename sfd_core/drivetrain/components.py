"""What sits on a shaft: bearings, and whatever else repeats with it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from sfd_core.drivetrain.parts import BEARING_DAMAGE, Part, Shaft
from sfd_core.storage.codec import stored

type ShaftName = int | str
"""1 is the input shaft, and stage N drives shaft N + 1. Or "stageN.planet", "stageN.idlerK"."""

_USUAL_CAGE = 0.4  # of the shaft's speed; nearly every bearing's is within a tenth of it


@stored("bearing")
@dataclass(frozen=True)
class Bearing:
    """A rolling bearing. Its orders are per turn of one ring against the other."""

    name: str
    shaft: ShaftName
    bpfo: float | None
    """Ball pass frequency of the outer race."""
    bpfi: float | None
    """Ball pass frequency of the inner race."""
    bsf: float | None = None
    """Ball spin frequency."""
    channel: int | None = None
    """The nearest sensor, among the vibration channels and counted from 0."""

    @classmethod
    def from_geometry(
        cls,
        name: str,
        shaft: ShaftName,
        balls: int,
        diameter_ratio: float,
        contact_angle: float = 0,
    ) -> Self:
        """From the ball diameter over the pitch diameter, and the contact angle in degrees."""
        x = diameter_ratio * math.cos(math.radians(contact_angle))
        bsf = (1 - x * x) / (2 * diameter_ratio)
        return cls(name, shaft, balls / 2 * (1 - x), balls / 2 * (1 + x), bsf)

    @property
    def ftf(self) -> float | None:
        """The cage's speed against the outer ring. BPFO and BPFI add up to the ball count."""
        return self.bpfo / (self.bpfo + self.bpfi) if self.bpfo and self.bpfi else None

    def parts(self, shaft: Shaft) -> Iterator[Part]:
        """Damage strikes harder each time that it passes the load, or is carried past a sensor."""
        cage = self.ftf or _USUAL_CAGE
        modulations = 0.0, shaft.order, cage * shaft.order, 0.0
        if shaft.carrier is not None:  # the outer ring turns, and the load stays with the inner one
            cage = 1 - cage
            modulations = shaft.order, shaft.carrier, cage * shaft.order, 0.0
        # A damaged ball strikes both races in each of its turns.
        orders = self.bpfo, self.bpfi, self.bsf and 2 * self.bsf, self.ftf and cage
        for damage, order, swell in zip(BEARING_DAMAGE, orders, modulations, strict=True):
            if order:
                rate = order * shaft.order
                yield Part(self.name, damage, rate, shaft, modulation=swell, channel=self.channel)


@stored("named order")
@dataclass(frozen=True)
class NamedOrder:
    """A line or a band, in orders of its shaft; in Hz if it has no shaft."""

    name: str
    shaft: ShaftName | None
    low: float
    high: float

    def part(self, shaft: Shaft) -> Part:
        centre = (self.low + self.high) / 2
        order, hz = (centre * shaft.order, 0.0) if self.shaft else (0.0, centre)
        return Part(self.name, "level", order, shaft, hz=hz, width=self.high / centre - 1)
