"""A machine as its drawing describes it."""

from dataclasses import dataclass, replace
from functools import cached_property

from sfd_core.drivetrain.components import Bearing, NamedOrder, ShaftName
from sfd_core.drivetrain.parts import Mesh, Part, Shaft
from sfd_core.drivetrain.stages import Link, Stage
from sfd_core.storage.codec import stored

_ROUNDING = 1 + 1e-9


@stored("drivetrain")
@dataclass(frozen=True)
class Drivetrain:
    """Shafts, the stages that link them, and what sits on them.

    Without stages it is one shaft. All orders are multiples of the input shaft's speed.

    Examples
    --------
    >>> from sfd_core.drivetrain.stages import Gears, Planetary
    >>> drivetrain = Drivetrain((Gears(32, 96), Planetary(20, 30, 80, planets=4)))
    >>> round(drivetrain.shafts[3].order, 4)
    0.0667
    >>> round(drivetrain.parts["stage2.ring.tooth"].order, 4)
    0.2667
    """

    stages: tuple[Stage, ...] = ()
    bearings: tuple[Bearing, ...] = ()
    orders: tuple[NamedOrder, ...] = ()
    too_slow: float = 0.0
    """Stages and shafts up to this order turn too seldom in a window, and have no parts."""
    paces: tuple[tuple[int, float], ...] = ()
    """By which factor some sections run off the drawing, as belts creep."""

    @cached_property
    def links(self) -> tuple[Link, ...]:
        links = list[Link]()
        for number, stage in enumerate(self.stages, 1):
            source = stage.source or number
            driving = links[source - 2].output if source > 1 else self._input
            link = stage.link(number, driving)
            if link.output.section != driving.section:
                pace = self._pace(link.output.section) / self._pace(driving.section)
                link = link._replace(output=replace(link.output, order=link.output.order * pace))
            links.append(link)
        return tuple(links)

    @cached_property
    def shafts(self) -> dict[ShaftName, Shaft]:
        numbered = enumerate([self._input, *(link.output for link in self.links)], 1)
        inner = [each for link in self.links for each in link.inner_shafts.items()]
        return dict([*numbered, *inner])

    @cached_property
    def shaft_orders(self) -> dict[int, float]:
        """Of the numbered shafts that have parts."""
        numbers = filter(self._has_parts, range(1, len(self.stages) + 2))
        return {number: self.shafts[number].order for number in numbers}

    @cached_property
    def meshes(self) -> tuple[Mesh, ...]:
        return tuple(link.mesh for link in self.watched if link.mesh)

    @cached_property
    def watched(self) -> tuple[Link, ...]:
        drawn = zip(self.links, self._as_drawn.links, strict=True)
        return tuple(link for link, nominal in drawn if nominal.slowest > self.too_slow)

    @cached_property
    def parts(self) -> dict[str, Part]:
        """Everything that can be damaged, by name."""
        parts = [part for link in self.watched for part in link.parts]
        for number, order in self.shaft_orders.items():
            parts.append(Part(f"shaft{number}", "unbalance", order, self.shafts[number]))
            parts.append(Part(f"shaft{number}", "misalignment", 2 * order, self.shafts[number]))
        for bearing in self.bearings:
            if self._has_parts(bearing.shaft):
                parts += bearing.parts(self.shafts[bearing.shaft])
        parts += (each.part(self.shafts[each.shaft or 1]) for each in self.orders)
        return {part.name: part for part in parts}

    @cached_property
    def limitable(self) -> dict[str, Part]:
        """The named orders and the meshes, by their keys in [limits], in lower case."""
        named = {part.component.casefold(): part for part in self.of_damage("level")}
        return named | {f"{part.component}.mesh": part for part in self.of_damage("wear")}

    @cached_property
    def has_belts(self) -> bool:
        return any(link.output.section for link in self.links)

    def of_damage(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts.values() if part.damage in kinds]

    @cached_property
    def _as_drawn(self) -> Drivetrain:
        """Which parts there are must not change with a belt's creep."""
        return replace(self, paces=()) if self.paces else self

    @property
    def _input(self) -> Shaft:
        return Shaft(self._pace(0))

    def _pace(self, section: int) -> float:
        return dict(self.paces).get(section, 1.0)

    def _has_parts(self, shaft: ShaftName) -> bool:
        return shaft == 1 or self._as_drawn.shafts[shaft].order > self.too_slow * _ROUNDING
