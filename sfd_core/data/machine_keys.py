"""The tables of dataset.toml that describe the machine: [[bearings]] and [limits]."""

from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints
from pydantic.dataclasses import dataclass

from sfd_core.drivetrain.components import Bearing
from sfd_core.storage.codec import stored

NO_OTHER_KEYS = ConfigDict(extra="forbid")
Positive = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(strict=True, gt=0)]
Name = Annotated[str, StringConstraints(strict=True, strip_whitespace=True, min_length=1)]


@stored("bearing entry")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class BearingEntry:
    """A bearing by its geometry, or by a catalogue's orders of its own shaft."""

    name: Name
    shaft: Count = 1
    balls: Count | None = None
    ball_diameter: Positive | None = None
    pitch_diameter: Positive | None = None
    contact_angle: Annotated[float, Field(strict=True, ge=0, le=90)] = 0
    bpfo: Positive | None = None
    bpfi: Positive | None = None
    bsf: Positive | None = None

    @property
    def bearing(self) -> Bearing:
        """Raises ValueError if the entry is incomplete, or if no bearing could be like it."""
        if self.bpfo and self.bpfi:
            if not 1 < self.bpfo <= self.bpfi < 3 * self.bpfo or self.bpfi > 200:
                raise ValueError(
                    f"bearing {self.name!r}: bpfo and bpfi are impacts in one turn of its shaft, "
                    "not Hz, and bpfo is the smaller one"
                )
            return Bearing(self.name, self.shaft, self.bpfo, self.bpfi, self.bsf)
        if not (self.balls and self.ball_diameter and self.pitch_diameter):
            raise ValueError(
                f"bearing {self.name!r} needs balls, ball_diameter and pitch_diameter, "
                "or bpfo and bpfi"
            )
        ratio = self.ball_diameter / self.pitch_diameter
        if self.balls < 3 or not 0.1 < self.balls * ratio <= 3.2:  # π fills the pitch circle
            raise ValueError(
                f"bearing {self.name!r}: {self.balls} balls of {self.ball_diameter:g} do not fit a "
                f"pitch diameter of {self.pitch_diameter:g}; give both in one unit"
            )
        return Bearing.from_geometry(self.name, self.shaft, self.balls, ratio, self.contact_angle)


@stored("limit")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Limit:
    """Fixed levels. A unit above `alarm` does not pass; one above `warning` gets a remark."""

    warning: Positive | None = None
    alarm: Positive | None = None

    def __post_init__(self) -> None:
        if self.warning and self.alarm and self.warning > self.alarm:
            raise ValueError("a warning limit lies above its alarm limit")


@stored("limits")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Limits:
    """`rms` and `peak` are in the signal's unit, and `velocity_rms` is in mm/s."""

    rms: Limit | None = None
    peak: Limit | None = None
    velocity_rms: Limit | None = None
