"""The tables of dataset.toml that describe the machine: its stages, bearings and named orders."""

import math
from dataclasses import fields
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.dataclasses import dataclass

from sfd_core.drivetrain.components import Bearing, NamedOrder
from sfd_core.drivetrain.stages import Belt, Gears, Member, Planetary, Stage
from sfd_core.storage.codec import stored

NO_OTHER_KEYS = ConfigDict(extra="forbid", validate_by_name=True)
Positive = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(strict=True, gt=0)]
Name = Annotated[str, StringConstraints(strict=True, strip_whitespace=True, min_length=1)]
Teeth = Annotated[int, Field(strict=True, gt=0, le=10_000)]
Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Digits = BeforeValidator(lambda x: int(x) if isinstance(x, str) and x.isdecimal() else x)
ShaftName = Annotated[Count | Name, Lower, _Digits]

A_SHAFT = 'a number counted from 1, or a name such as "stage2.planet" or "stage1.idler1"'
A_CHANNEL = "a name, or a position counted from 1"
_TEETH, _POSITIVE, _MEMBER = "a number of teeth", "a positive number", "sun, carrier or ring"
_PROFILE_SHIFT = 6  # teeth by which a ring may differ from the sun and two planets


def key(default: Any, expected: str, **more: Any) -> Any:
    """A key of the file, with what an error message says that it must be."""
    return Field(default, description=expected, **more)


@stored("tacho")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Tacho:
    channel: Count | Name = key(..., A_CHANNEL)
    pulses_per_rev: Positive = key(1, _POSITIVE)
    shaft: ShaftName = key(1, A_SHAFT)


@stored("stage entry")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class StageEntry:
    """Gears on fixed axes, a planetary stage or a belt."""

    gears: Annotated[tuple[Teeth, ...], Field(min_length=2, max_length=20)] | None = key(
        None, "the teeth of the driving gear, any idlers and the driven gear, such as [27, 59]"
    )
    sun: Teeth | None = key(None, _TEETH)
    planet: Teeth | None = key(None, _TEETH)
    ring: Teeth | None = key(None, _TEETH)
    planets: Annotated[Count, Field(le=30)] | None = key(None, "the number of planets")
    input: Annotated[Member, Lower] | None = key(None, _MEMBER)
    fixed: Annotated[Member, Lower] | None = key(None, _MEMBER)
    pulleys: tuple[Positive, Positive] | None = key(None, "two diameters, such as [90, 140]")
    length: Positive | None = key(None, _POSITIVE)
    from_shaft: Count | None = key(None, "the number of a shaft", alias="from")

    def __post_init__(self) -> None:
        _ = self.stage

    @property
    def stage(self) -> Stage:
        given = {each.name for each in fields(self) if getattr(self, each.name)} - {"from_shaft"}
        source, planetary = self.from_shaft or 0, given - {"input", "fixed"}
        if self.gears and given == {"gears"}:
            return Gears(self.gears[0], self.gears[-1], self.gears[1:-1], source)
        if self.pulleys and given <= {"pulleys", "length"}:
            if self.length and self.length < math.pi * max(self.pulleys):
                raise ValueError("`length` does not reach round the pulleys: give both in one unit")
            return Belt(*self.pulleys, self.length, source)
        if not (self.sun and self.planet and self.ring and self.planets and len(planetary) == 4):
            raise ValueError(
                "it needs either `gears`; or `sun`, `planet`, `ring` and `planets`; or `pulleys`"
            )
        fits = self.sun + 2 * self.planet
        if abs(self.ring - fits) > min(_PROFILE_SHIFT, self.planet / 3):
            raise ValueError(f"`ring` is {self.ring}, but this sun and planet need about {fits}")
        driving, fixed = self.input or "sun", self.fixed or "ring"
        if driving == fixed:
            raise ValueError(f"the {fixed} cannot be both `input` and `fixed`")
        return Planetary(self.sun, self.planet, self.ring, self.planets, driving, fixed, source)


@stored("bearing entry")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class BearingEntry:
    """A bearing by its geometry, or by any of a catalogue's orders of its own shaft."""

    name: Name = key(..., "a text")
    shaft: ShaftName = key(1, A_SHAFT)
    balls: Count | None = key(None, "a whole number")
    ball_diameter: Positive | None = key(None, _POSITIVE)
    pitch_diameter: Positive | None = key(None, _POSITIVE)
    contact_angle: Annotated[float, Field(strict=True, ge=0, le=90)] = key(0, "0 to 90 degrees")
    bpfo: Positive | None = key(None, _POSITIVE)
    bpfi: Positive | None = key(None, _POSITIVE)
    bsf: Positive | None = key(None, _POSITIVE)
    channel: Count | Name | None = key(None, A_CHANNEL)

    def __post_init__(self) -> None:
        _ = self.bearing

    @property
    def bearing(self) -> Bearing:
        """Raises ValueError if the entry is incomplete, or if no bearing could be like it."""
        outer, inner = self.bpfo, self.bpfi
        if outer and inner and (not 1 < outer <= inner < 3 * outer or inner > 200):
            raise ValueError(
                "`bpfo` and `bpfi` are impacts in one turn of its shaft, not Hz, and `bpfo` is the "
                "smaller one"
            )
        if self.balls and self.ball_diameter and self.pitch_diameter and not (outer and inner):
            ratio = self.ball_diameter / self.pitch_diameter
            if self.balls < 3 or not 0.1 < self.balls * ratio <= 3.2:  # π fills the pitch circle
                raise ValueError(
                    f"{self.balls} balls of {self.ball_diameter:g} do not fit a pitch diameter of "
                    f"{self.pitch_diameter:g}; give both in one unit"
                )
            angle = self.contact_angle
            return Bearing.from_geometry(self.name, self.shaft, self.balls, ratio, angle)
        if not (outer or inner or self.bsf):
            raise ValueError(
                "it needs `balls`, `ball_diameter` and `pitch_diameter`, or any of `bpfo`, `bpfi` "
                "and `bsf`"
            )
        return Bearing(self.name, self.shaft, outer, inner, self.bsf)


@stored("order entry")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class OrderEntry:
    """Anything else that repeats, as a line or a band."""

    name: Name = key(..., "a text")
    shaft: ShaftName | None = key(None, A_SHAFT)
    order: Positive | tuple[Positive, Positive] | None = key(
        None, "a positive number, or a band such as [0.38, 0.48]"
    )
    hz: Positive | tuple[Positive, Positive] | None = key(
        None, "a positive number, or a band such as [95, 105]"
    )

    def __post_init__(self) -> None:
        _ = self.named

    @property
    def named(self) -> NamedOrder:
        if not (place := self.order or self.hz) or (self.hz and (self.order or self.shaft)):
            raise ValueError("it needs either `order` and its `shaft`, or `hz`")
        low, high = sorted(place) if isinstance(place, tuple) else (place, place)
        return NamedOrder(self.name, None if self.hz else self.shaft or 1, low, high)
