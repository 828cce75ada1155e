"""A machine as its drawing describes it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import mul

from sfd_core.drivetrain.components import Bearing, GearPair
from sfd_core.drivetrain.parts import Part
from sfd_core.storage.codec import stored


@stored("drivetrain")
@dataclass(frozen=True)
class Drivetrain:
    """Gear stages in series from the input shaft, and the bearings of their shafts.

    Without stages it is one shaft. All orders are multiples of the input shaft's speed.

    Examples
    --------
    >>> drivetrain = Drivetrain((GearPair(32, 96), GearPair(48, 80)))
    >>> drivetrain.mesh_orders
    (32.0, 16.0)
    >>> drivetrain.parts["stage2.driven.tooth"].order
    0.2
    """

    stages: tuple[GearPair, ...] = ()
    bearings: tuple[Bearing, ...] = ()

    @cached_property
    def shaft_orders(self) -> tuple[float, ...]:
        return tuple(accumulate((stage.ratio for stage in self.stages), mul, initial=1.0))

    @cached_property
    def mesh_orders(self) -> tuple[float, ...]:
        inputs = zip(self.stages, self.shaft_orders, strict=False)
        return tuple(order * stage.mesh_order for stage, order in inputs)

    @cached_property
    def stage_periods(self) -> tuple[float, ...]:
        """Turns of the input shaft in one turn of each stage's slowest gear."""
        meshes = zip(self.stages, self.mesh_orders, strict=True)
        return tuple(max(stage.gears.values()) / order for stage, order in meshes)

    @cached_property
    def parts(self) -> dict[str, Part]:
        """Everything that can be damaged, by name."""
        shafts, parts = self.shaft_orders, list[Part]()
        for number, (stage, order) in enumerate(zip(self.stages, shafts, strict=False), 1):
            parts += stage.parts(f"stage{number}", order)
        for number, order in enumerate(shafts, 1):
            parts.append(Part(f"shaft{number}", "unbalance", order, order))
            parts.append(Part(f"shaft{number}", "misalignment", 2 * order, order))
        for bearing in self.bearings:
            parts += bearing.parts(shafts[bearing.shaft - 1])
        return {part.name: part for part in parts}

    def first_stages(self, count: int) -> Drivetrain:
        """The machine up to the output shaft of that many stages."""
        bearings = tuple(each for each in self.bearings if each.shaft <= count + 1)
        return Drivetrain(self.stages[:count], bearings)
