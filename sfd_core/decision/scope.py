"""The speeds and levels that a model was trained on. Far outside them it cannot judge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfd_core.errors import RecordingError
from sfd_core.features.schema import Features, Schema
from sfd_core.models.reference import decibels
from sfd_core.ranks import median
from sfd_core.storage.codec import stored

_AMBIGUITY_MARGIN = 1.7  # times the mesh ambiguity of the training recordings
_LEAST_AMBIGUITY = 0.7  # even a clear mesh shares every second harmonic with half its speed
_SPEED_ERROR = 0.04  # in its logarithm; a speed this near is one of the trained ones
_TWO_SPEEDS, _REACH = 1.1, 1.6  # speeds this far apart give a trend, which holds this far
LEVEL_MARGIN = 2.5  # in amplitude; the usual mix-ups are 9.81, 10 and 1,000


@stored("scope")
@dataclass(frozen=True, eq=False)
class Scope:
    """The lowest and highest rpm (NaN where speeds are unknown) and level of each channel."""

    slowest: float
    fastest: float
    level_columns: np.ndarray
    quietest: np.ndarray
    loudest: np.ndarray
    ambiguity_columns: np.ndarray
    ambiguity: float
    reach: float | None = None
    """By which factor a speed may lie beyond the trained ones, if it knows what speed does."""
    floors: np.ndarray | None = None
    """The mean noise floor of each label set, in decibels."""

    @classmethod
    def fit(cls, features: Features, label: np.ndarray, schema: Schema, extrapolates: bool) -> Self:
        levels = schema.columns("noise level")
        # Not the extremes, so that a few files with a wrong scale do not make it look right; but
        # each class's own level, however rare the class.
        usual = np.vstack(
            [
                np.quantile(features.values[:, levels], [0.02, 0.98], axis=0, method="nearest"),
                *(
                    np.median(features.values[label == each][:, levels], axis=0)
                    for each in np.unique(label)
                ),
            ]
        )
        low, high = usual.min(axis=0), usual.max(axis=0)
        columns = schema.columns("mesh ambiguity")
        ambiguity = float(np.quantile(features.values[:, columns].max(axis=1, initial=0), 0.99))
        rpm = features.rpm
        floor = decibels(features)[:, schema.columns("noise floor")]
        floors = np.array([floor[label == each].mean(axis=0) for each in np.unique(label)])
        healthy = rpm[label == 0]
        reach = _REACH if extrapolates and healthy.max() > _TWO_SPEEDS * healthy.min() else None
        return cls(
            float(rpm.min()), float(rpm.max()), levels, low, high, columns, ambiguity, reach, floors
        )

    def beyond(self, rpm: float) -> float:
        """How far a speed lies outside the trained ones, in its logarithm; 0 if it is unknown."""
        return float(np.log(np.fmax(max(self.slowest / rpm, rpm / self.fastest), 1)))

    def check(self, features: Features) -> str:
        """Raise RecordingError if the speed cannot be judged; else a remark, or ""."""
        rpm, remark = features.typical_rpm, ""
        # Without a reach of its own, a model reaches the farther the more speeds it has seen.
        reach = min(0.08 + 0.4 * np.log(self.fastest / self.slowest), 0.3)
        reach = np.log(self.reach) + _SPEED_ERROR if self.reach else reach
        if (beyond := self.beyond(rpm)) > _SPEED_ERROR:
            far, trained = beyond > reach, f"{self.slowest:,.0f}–{self.fastest:,.0f} rpm"
            remark = (
                f"its speed, {rpm:,.0f} rpm, is {'far ' * bool(far)}outside the trained {trained}"
            )
            if far:
                raise RecordingError(remark)
        # A model that was trained with a tachometer does not know what ambiguity is usual.
        usual = max(self.ambiguity, _LEAST_AMBIGUITY) if self.ambiguity else np.inf
        ambiguity = median(features.values[:, self.ambiguity_columns].T).max(initial=0)
        if ambiguity > _AMBIGUITY_MARGIN * usual:
            raise RecordingError(
                f"its gears do not mesh near {rpm:,.0f} rpm: no machine is running, its speed is "
                "far outside the trained range or wrongly stated, or it is another machine"
            )
        return remark

    def level_factors(self, features: Features) -> np.ndarray:
        """For each channel, its amplitude over that of the nearest training recording."""
        levels = np.median(features.values[:, self.level_columns], axis=0).astype(float) + 1e-300
        return np.sqrt(levels / np.clip(levels, self.quietest, self.loudest))
