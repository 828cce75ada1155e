"""How a model is trained. A preset is one value of `Settings`."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from sfd_core.data.splits import SplitPlan
from sfd_core.errors import SfdError
from sfd_core.features.extractor import FAMILIES


@dataclass(frozen=True)
class Settings:
    """The defaults are the preset `auto`."""

    name: str = "auto"
    seed: int = 0
    split: SplitPlan = SplitPlan(val=0.0, test=0.2)  # noqa: RUF009 (it is frozen)

    families: tuple[str, ...] = tuple(FAMILIES)
    window_samples: int | None = None
    """None: 2 s, or eight turns of the slowest shaft, as far as the recordings allow."""
    wavelets: tuple[str, ...] = ("db4",)
    levels: tuple[int, ...] = (3,)
    """Of several wavelets or levels, half of the training recordings choose one."""

    scorer: Literal["fused", "calibrated"] = "calibrated"
    """The papers' fused pairwise scores, or probabilities from pairwise and presence models."""
    n_hidden: int = 40
    synthetic_compounds: int = 3000
    presence_heads: bool = True
    pairwise_models: bool = True

    threshold_search: Literal["grid", "pso", "per_fault"] = "per_fault"
    false_reject_budget: float | None = None
    """The share of healthy units that may be rejected. None: maximise the F-measure."""
    healthy_baseline: bool = True
    """Whether a unit must also lie within the range of the healthy ones to pass."""
    worst_share: float = 0.25
    """A recording's score is the mean over this share of its windows, the highest first."""

    def __post_init__(self) -> None:
        budget = self.false_reject_budget
        if budget is not None and not 0 < budget < 1:
            raise SfdError(f"the false-reject budget is a share between 0 and 1, not {budget}")
        if budget is not None and self.threshold_search != "per_fault":
            raise SfdError(f"preset {self.name} tunes the F-measure: use auto with a budget")
        if not 0 <= self.seed < 2**32:
            raise SfdError(f"the seed is a whole number from 0 to {2**32 - 1}, not {self.seed}")

    @property
    def calibrated(self) -> bool:
        """Whether the scores are probabilities."""
        return self.scorer == "calibrated"

    def flat(self) -> dict[str, Any]:
        """Every setting under one flat name."""
        values = asdict(self)
        split = {f"split_{name}": share for name, share in values.pop("split").items()}
        return {"preset": values.pop("name"), **values, **split}


_PAPERS = Settings(
    families=("entropy",),
    scorer="fused",
    n_hidden=200,
    synthetic_compounds=0,
    presence_heads=False,
    healthy_baseline=False,
    worst_share=1.0,
)
PRESETS = {
    "auto": Settings(),
    "psbelm": replace(
        _PAPERS,
        name="psbelm",
        split=SplitPlan(val=1 / 7, test=1 / 7, compound_val=2 / 3),
        wavelets=("db3", "db4", "db5"),
        levels=(3, 4, 5),
        threshold_search="grid",
    ),
    "hmlc": replace(
        _PAPERS,
        name="hmlc",
        split=SplitPlan(val=0.2, test=0.1, compound_val=0.8),
        window_samples=2048,
        threshold_search="pso",
    ),
}


def preset(name: str = "auto", *, test_size: float | None = None, **changes: Any) -> Settings:
    """A preset, with another share of test recordings or other fields of `Settings`."""
    if name not in PRESETS:
        raise SfdError(f"there is no preset {name!r}: choose {', '.join(PRESETS)}")
    settings = replace(PRESETS[name], **changes)
    if test_size is None:
        return settings
    if not 0 <= test_size < 1 - settings.split.val:
        most = 1 - settings.split.val
        raise SfdError(f"the test size is a share from 0 to below {most:.2g}, not {test_size}")
    return replace(settings, split=replace(settings.split, test=test_size))
