"""The speeds and levels that a model was trained on. Far outside them it cannot judge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfd_core.errors import RecordingError
from sfd_core.features.schema import Features, Schema
from sfd_core.storage.codec import stored

_AMBIGUITY_MARGIN = 1.7  # times the mesh ambiguity of the training recordings
_LEAST_AMBIGUITY = 0.7  # even a clear mesh shares every second harmonic with half its speed
_LEVEL_MARGIN = 2.5  # in amplitude; the usual mix-ups are 9.81, 10 and 1,000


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

    @classmethod
    def fit(cls, features: Features, label: np.ndarray, schema: Schema) -> Self:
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
        return cls(float(rpm.min()), float(rpm.max()), levels, low, high, columns, ambiguity)

    def check_speed(self, rpm: float) -> str:
        """Raise if the speed is far from the trained ones; else a remark, or ""."""
        if np.isnan(rpm + self.slowest):
            return ""
        beyond = max(np.log(self.slowest / rpm), np.log(rpm / self.fastest))
        trained = f"the trained {self.slowest:,.0f}–{self.fastest:,.0f} rpm"
        # A model that has seen several speeds has learnt what speed does, and reaches farther.
        if beyond > min(0.08 + 0.4 * np.log(self.fastest / self.slowest), 0.3):
            raise RecordingError(f"its speed, {rpm:,.0f} rpm, is far outside {trained}")
        return f"its speed, {rpm:,.0f} rpm, is outside {trained}" if beyond > 0.04 else ""

    def check(self, features: Features) -> str:
        """Raise if a recording's windows cannot be judged; else a remark, or ""."""
        typical, rpm = np.median(features.values, axis=0), features.typical_rpm
        remark = self.check_speed(rpm)
        # A model that was trained with a tachometer does not know what ambiguity is usual.
        usual = max(self.ambiguity, _LEAST_AMBIGUITY) if self.ambiguity else np.inf
        if typical[self.ambiguity_columns].max(initial=0) > _AMBIGUITY_MARGIN * usual:
            raise RecordingError(
                f"its gears do not mesh near {rpm:,.0f} rpm: its speed is far outside "
                "the trained range or wrongly stated, or it is another machine"
            )
        levels = typical[self.level_columns].astype(float) + 1e-300
        factors = np.sqrt(levels / np.clip(levels, self.quietest, self.loudest))
        for channel, factor in enumerate(factors, 1):
            if max(factor, 1 / factor) > _LEVEL_MARGIN:
                how = f"{factor:.3g} times above" if factor > 1 else f"{1 / factor:.3g} times below"
                raise RecordingError(
                    f"the level of channel {channel} is {how} that of the training recordings: "
                    "check the sensor, its gain and the unit (signal_unit in dataset.toml)"
                )
        return remark
