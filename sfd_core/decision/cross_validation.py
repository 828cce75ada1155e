"""How a model fares on its own training units, each judged without itself."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfd_core.decision.decide import Assessment
from sfd_core.labelling.scores import score
from sfd_core.storage.codec import stored

_CHANCE_MARGIN = 0.1  # by which the pass rate of healthy units must exceed that of faulty ones


@stored("held out")
@dataclass(frozen=True)
class HeldOut:
    """A training recording, as a model assesses it that has not seen its fold."""

    assessment: Assessment
    faults: tuple[str, ...]
    unit: int


@stored("cross-validation")
@dataclass(frozen=True)
class CrossValidation:
    """Rates over all training units. One that has nothing to count is NaN."""

    f_measure: float
    false_reject_rate: float
    escape_rate: float
    units: int
    chance: float
    """The F-measure of always naming the commonest label set."""

    @classmethod
    def of(cls, named: np.ndarray, truth: np.ndarray, unit: np.ndarray) -> Self:
        """From (recordings, labels), with "normal" first. Each unit weighs the same."""
        healthy, passed = truth[:, 0], named[:, 0]

        def rate(happened: np.ndarray, rows: np.ndarray) -> float:
            shares = [happened[rows & (unit == each)].mean() for each in set(unit[rows])]
            return float(np.mean(shares)) if shares else np.nan

        guesses = (np.broadcast_to(each, truth.shape) for each in np.unique(truth, axis=0))
        chance = max(score(guess, truth).f_measure for guess in guesses)
        rates = rate(~passed, healthy), rate(passed, ~healthy)
        return cls(score(named, truth).f_measure, *rates, len(set(unit)), chance)

    @property
    def warning(self) -> str:
        """A sentence if the model is of no use; else ""."""
        if self.false_reject_rate > 0.5:
            return (
                f"This model rejects {self.false_reject_rate:.0%} of its own healthy units when "
                "they are held out. Do not use it; check their labels, speeds and channels."
            )
        by_luck = min(_CHANCE_MARGIN + self.units**-0.5, 0.5)  # about one standard error more
        told_apart = 1 - self.false_reject_rate - self.escape_rate
        if self.escape_rate >= 0 and (told_apart < by_luck or self.f_measure <= self.chance):
            return (
                f"This model is no better than chance on held-out units (F = {self.f_measure:.2f}, "
                f"where guessing gives {self.chance:.2f}). Do not use it; check the labels."
            )
        return ""
