"""The links between shafts. Each knows its own kinematics, given the shaft that drives it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from sfd_core.drivetrain.parts import Mesh, Part, Shaft
from sfd_core.storage.codec import stored

Member = Literal["sun", "carrier", "ring"]


class Link(NamedTuple):
    """A stage in its place in a drivetrain."""

    output: Shaft
    inner_shafts: dict[str, Shaft]
    """Those of its idlers or its planets, by name."""
    parts: tuple[Part, ...]
    mesh: Mesh | None
    slowest: float
    """The order of the slowest thing in it that comes round."""


@stored("gear pair")
@dataclass(frozen=True)
class Gears:
    """Gears on fixed axes, by their tooth counts."""

    driving: int
    driven: int
    idlers: tuple[int, ...] = ()
    source: int = 0
    """The driving shaft; 0 for the output of the stage before."""

    def __str__(self) -> str:
        return f"gears {':'.join(map(str, (self.driving, *self.idlers, self.driven)))}"

    def link(self, number: int, shaft: Shaft) -> Link:
        name = f"stage{number}"
        idlers = {f"idler{at}": teeth for at, teeth in enumerate(self.idlers, 1)}
        gears = {"driving": self.driving, **idlers, "driven": self.driven}
        mesh = Mesh(name, shaft.order * self.driving, (*gears.items(),), shaft.section)
        shafts = {role: replace(shaft, order=mesh.order / teeth) for role, teeth in gears.items()}

        def parts() -> Iterator[Part]:
            for role, own in shafts.items():
                tooth = Part(f"{name}.{role}", "tooth", own.order, own, mesh, gears[role])
                yield from (tooth, replace(tooth, damage="runout"))
            yield Part(name, "wear", mesh.order, shaft, mesh)

        output = replace(shaft, order=shaft.order * (self.driving / self.driven))
        inner = {f"{name}.{role}": shafts[role] for role in idlers}
        return Link(output, inner, (*parts(),), mesh, mesh.order / max(gears.values()))


@stored("planetary")
@dataclass(frozen=True)
class Planetary:
    """A sun, planets on a carrier, and a ring. The member that is left over is the output."""

    sun: int
    planet: int
    ring: int
    planets: int
    input: Member = "sun"
    fixed: Member = "ring"
    source: int = 0

    def __str__(self) -> str:
        return (
            f"planetary, sun {self.sun}, {self.planets} planets of {self.planet}, "
            f"ring {self.ring}; {self.input} in, {self.fixed} fixed"
        )

    def link(self, number: int, shaft: Shaft) -> Link:
        # Willis's equation: these weights times the members' speeds add up to 0.
        weights = {"sun": self.sun, "ring": self.ring, "carrier": -self.sun - self.ring}
        (free,) = weights.keys() - {self.input, self.fixed}
        output = -shaft.order * weights[self.input] / weights[free]
        speeds = {self.input: shaft.order, self.fixed: 0.0, free: output}
        # Seen from the carrier, these are gears on fixed axes.
        name, order = f"stage{number}", self.sun * abs(speeds["sun"] - speeds["carrier"])
        gears = {"sun": self.sun, "planet": self.planet, "ring": self.ring}
        carrier = abs(speeds["carrier"])
        mesh = Mesh(name, order, (*gears.items(),), shaft.section, self.planets, carrier)
        shafts = {role: Shaft(order / z, shaft.section, carrier) for role, z in gears.items()}

        def parts() -> Iterator[Part]:
            for role, own in shafts.items():
                strikes = 1 if role == "planet" else self.planets
                gear = f"{name}.{role}"
                yield Part(gear, "tooth", strikes * own.order, own, mesh, gears[role], strikes)
            yield Part(name, "wear", order, shaft, mesh)

        inner = {f"{name}.planet": shafts["planet"]}
        return Link(replace(shaft, order=abs(output)), inner, (*parts(),), mesh, order / self.ring)


@stored("belt")
@dataclass(frozen=True)
class Belt:
    """The diameters of two pulleys, and the belt's length in the same unit if it is known."""

    driving: float
    driven: float
    length: float | None = None
    source: int = 0

    def __str__(self) -> str:
        length = f", {self.length:g} long" if self.length else ""
        return f"belt, pulleys {self.driving:g}:{self.driven:g}{length}"

    def link(self, number: int, shaft: Shaft) -> Link:
        output = Shaft(shaft.order * self.driving / self.driven, number)
        if not self.length:
            return Link(output, {}, (), None, min(shaft.order, output.order))
        rounds = shaft.order * math.pi * self.driving / self.length
        return Link(output, {}, (Part(f"stage{number}", "belt", rounds, shaft),), None, rounds)


type Stage = Gears | Planetary | Belt
