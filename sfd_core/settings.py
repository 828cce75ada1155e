"""How a model is trained. A preset is one value of `Settings`."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, InstanceOf, TypeAdapter, ValidationError

from sfd_core.data.dataset.splits import SplitPlan
from sfd_core.errors import SettingsError
from sfd_core.features.extractor import FAMILIES
from sfd_core.features.wavelets import WAVELETS
from sfd_core.storage.codec import stored

_SOME = Field(min_length=1)


@stored("settings")
@dataclass(frozen=True)
class Settings:
    """Everything that decides how a model is trained. The defaults are the preset `auto`.

    Parameters
    ----------
    name : str
        The preset that it started from.
    seed : int
        Fixes the split and the model.
    split : SplitPlan
        The shares of the units that are held out for validation and for testing.
    families : tuple of str
        The feature families, by their names in `sfd_core.features.extractor.FAMILIES`.
    window_samples : int, optional
        By default 2 s, or eight turns of the slowest shaft, as far as the recordings allow.
    wavelets, levels : tuple of str, tuple of int
        Of the wavelet packets. Given several, half of the training recordings choose one.
    scorer : {"calibrated", "fused"}
        Probabilities from part indicators and broad features, or the papers' fused pairwise scores.
    n_hidden : int
        The hidden nodes that each SBELM starts from.
    synthetic_compounds : int
        How many units with several faults are made up from those with one.
    threshold_search : {"per_fault", "grid", "pso"}
        A threshold for each fault, or the papers' one for all, by grid or by particle swarm.
    false_reject_budget : float, optional
        The share of healthy units that may be rejected. By default, limits aim at 2 %.
    worst_share : float
        A recording's score is the mean over this share of its windows, the highest first. Under
        `auto`, a fault that is clear in a single window counts as well.

    Raises
    ------
    SfdError
        If a value is not allowed.

    Examples
    --------
    >>> Settings(seed=1) == preset("auto", seed=1)
    True
    """

    name: str = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    split: InstanceOf[SplitPlan] = SplitPlan(val=0.0, test=0.2)  # noqa: RUF009 (it is frozen)
    families: Annotated[tuple[str, ...], _SOME] = tuple(f for f in FAMILIES if f != "entropy")
    window_samples: Annotated[int, Field(ge=256)] | None = None
    wavelets: Annotated[tuple[str, ...], _SOME] = ("db4",)
    levels: Annotated[tuple[Annotated[int, Field(ge=0, le=10)], ...], _SOME] = (3,)
    scorer: Literal["calibrated", "fused"] = "calibrated"
    n_hidden: Annotated[int, Field(ge=0)] = 40
    synthetic_compounds: Annotated[int, Field(ge=0)] = 3000
    threshold_search: Literal["per_fault", "grid", "pso"] = "per_fault"
    false_reject_budget: float | None = None
    worst_share: Annotated[float, Field(gt=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        for name, checker in _checkers().items():
            try:
                object.__setattr__(self, name, checker.validate_python(getattr(self, name)))
            except ValidationError as error:
                rule = error.errors()[0]["msg"].replace("Input", "it")
                raise SettingsError(f"{name} cannot be {getattr(self, name)!r}: {rule}") from None
        if unknown := set(self.families) - set(FAMILIES):
            choices = ", ".join(FAMILIES)
            raise SettingsError(f"there is no feature family {min(unknown)!r}: choose {choices}")
        if unknown := set(self.wavelets) - WAVELETS:
            raise SettingsError(f"{min(unknown)!r} is not a discrete wavelet; try 'db4'")
        if self.follows_papers and not self.n_hidden:
            raise SettingsError("n_hidden cannot be 0: the papers' model needs hidden nodes")
        budget = self.false_reject_budget
        if budget is not None and not 0 < budget < 1:
            raise SettingsError(f"the false-reject budget is a share between 0 and 1, not {budget}")
        if budget is not None and self.threshold_search != "per_fault":
            raise SettingsError(f"preset {self.name} tunes the F-measure: use auto with a budget")

    @property
    def follows_papers(self) -> bool:
        return self.scorer == "fused"

    def flat(self) -> dict[str, Any]:
        """Every setting under one flat name."""
        values = asdict(self)
        split = {f"split_{name}": share for name, share in values.pop("split").items()}
        return {"preset": values.pop("name"), **values, **split}


@cache
def _checkers() -> dict[str, TypeAdapter[Any]]:
    return {name: TypeAdapter(hint) for name, hint in Settings.__annotations__.items()}


_PAPERS = Settings(families=("entropy",), scorer="fused", n_hidden=200, synthetic_compounds=0)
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
    """The settings of a preset, with changes.

    Parameters
    ----------
    name : {"auto", "psbelm", "hmlc"}
        The default, the method of the 2015 paper, or that of the 2023 paper.
    test_size : float, optional
        The share of each class's units that is kept for testing; 0 keeps none.
    **changes
        Other fields of `Settings`.

    Returns
    -------
    Settings

    Examples
    --------
    >>> preset("hmlc", test_size=0.25, seed=1).split.test
    0.25
    """
    if name not in PRESETS:
        raise SettingsError(f"there is no preset {name!r}: choose {', '.join(PRESETS)}")
    if unknown := set(changes) - set(_checkers()):
        raise SettingsError(
            f"there is no setting {min(unknown)!r}: choose {', '.join(_checkers())}"
        )
    settings = replace(PRESETS[name], **changes)
    if test_size is None:
        return settings
    if not 0 <= test_size < 1 - settings.split.val:
        most = 1 - settings.split.val
        raise SettingsError(f"the test size is a share from 0 to below {most:.2g}, not {test_size}")
    return replace(settings, split=replace(settings.split, test=test_size))
