"""What can be wrong with a drivetrain, and where each kind of damage shows."""

import math
from dataclasses import dataclass
from typing import Literal

Damage = Literal[
    "tooth", "runout", "wear", "unbalance", "misalignment", "outer", "inner", "ball", "cage"
]
BEARING_DAMAGE: tuple[Damage, ...] = ("outer", "inner", "ball", "cage")


@dataclass(frozen=True)
class Part:
    """One kind of damage on one component. Orders count events in a turn of the input shaft."""

    component: str
    """Such as "stage1.driving", "stage2", "shaft1" or a bearing's name."""
    damage: Damage
    order: float
    """How often the damage repeats."""
    shaft_order: float
    """The speed of the shaft that carries the component."""
    mesh_order: float | None = None
    """For a gear or a stage, how often its teeth engage."""

    @property
    def name(self) -> str:
        """As `[faults]` and `findings` spell it, such as "stage1.driving.tooth"."""
        return f"{self.component}.{self.damage}"

    @property
    def is_a_line(self) -> bool:
        """Whether the damage shows as a line at its order, and not as impacts or sidebands."""
        return self.damage in ("unbalance", "misalignment", "wear")

    def turns_with(self, other: Part) -> bool:
        return math.isclose(self.shaft_order, other.shaft_order)

    def sounds_like(self, other: Part) -> bool:
        """Whether kinematics cannot tell them apart, as with a tooth of two gears on one shaft."""
        alike = self.damage == other.damage and math.isclose(self.order, other.order, rel_tol=0.01)
        return alike and (self.damage != "runout" or self == other)  # each modulates its own mesh
