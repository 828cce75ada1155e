"""Features as distances from a healthy unit at the same speed, whatever the sensor's gain."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sfd_core.features.extractor import Column
from sfd_core.features.spectra import LEVEL

_TELLING_SPEED_SPREAD = 0.03  # speeds that vary by less say little about a trend
_BORROWED_UNITS = 10  # the weight of the other classes' spread beside the healthy one's


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each array but `levels` has one entry a feature."""

    is_power: np.ndarray
    channel: np.ndarray
    levels: np.ndarray
    """The column of each channel's noise level, by which its other powers are divided."""
    typical_rpm: float
    slope: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, label: np.ndarray, columns: list[Column]) -> Self:
        """Learn from rows whose `label` is a class number, 0 for healthy."""
        zeros = np.zeros(len(columns), np.float32)
        bare = cls(
            is_power=np.array([column.is_power for column in columns]),
            channel=np.array([column.channel for column in columns]),
            levels=np.flatnonzero([column.title == LEVEL for column in columns]),
            typical_rpm=float(np.median(features[:, 0])),
            slope=zeros,
            centre=zeros,
            spread=zeros + 1,
        )
        values, speed = bare.standardise(features), bare._speed(features)
        classes = [label == each for each in np.unique(label)]
        # Within classes only, or a fault recorded at another speed would pass for the trend.
        varied = speed.copy()
        for rows in classes:
            varied[rows] -= speed[rows].mean()
        slope = varied[:, 0] @ values / (varied**2 + _TELLING_SPEED_SPREAD**2).sum()
        values -= speed * slope
        variances = [values[rows].var(axis=0, ddof=1) for rows in classes if rows.sum() > 1]
        healthy = values[label == 0]
        borrowed = _BORROWED_UNITS * np.median(variances or [zeros], axis=0)
        variance = (len(healthy) * healthy.var(axis=0) + borrowed) / (len(healthy) + 9)
        least = np.where(bare.is_power, 0.05, 0.005).astype(np.float32)
        return replace(bare, slope=slope, centre=healthy.mean(axis=0), spread=variance**0.5 + least)

    def standardise(self, features: np.ndarray) -> np.ndarray:
        """(rows, features) in healthy standard deviations; the speed's column becomes 0."""
        relative = np.log(np.maximum(features / self._reference(features), self._faintest()))
        values = np.where(self.is_power, relative, np.arcsinh(features))
        values[:, 0] = 0
        return (values - self._speed(features) * self.slope - self.centre) / self.spread

    def restore(self, standardised: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The inverse of `standardise`, at the speed and the noise level of these rows."""
        values = standardised * self.spread + self.centre + self._speed(features) * self.slope
        return np.where(self.is_power, np.exp(values) * self._reference(features), np.sinh(values))

    def _reference(self, features: np.ndarray) -> np.ndarray:
        if not len(self.levels):
            return np.ones_like(features)
        reference = np.maximum(features[:, self.levels], 1e-36)[:, self.channel]
        reference[:, self.levels] = 1
        return reference

    def _faintest(self) -> np.ndarray:
        """Fainter than this, a power is rounding noise. The levels themselves carry a unit."""
        faintest = np.full(len(self.is_power), 1e-10 if len(self.levels) else 1e-36, np.float32)
        faintest[self.levels] = 1e-36
        return faintest

    def _speed(self, features: np.ndarray) -> np.ndarray:
        return np.log((features[:, :1] + 1) / np.float32(self.typical_rpm + 1))
