"""Features as distances from a healthy unit at the same speed, whatever the sensor's gain."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sfd_core.features.schema import Features, Schema
from sfd_core.storage.codec import stored

_TELLING_SPEED_SPREAD = 0.03  # speeds that vary by less say little about a trend
_BORROWED_UNITS = 10  # the weight of the other classes' spread beside the healthy one's
_LEAST_SPREAD = 0.05, 0.005  # of a log power and of any other value, as a repeat would show


@stored("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """Each array but `levels` has one entry a feature."""

    is_power: np.ndarray
    channel: np.ndarray
    levels: np.ndarray
    """The column of each channel's noise level, by which its powers are divided."""
    typical_rpm: float
    """NaN where speeds are unknown."""
    slope: np.ndarray
    """How the feature changes with the logarithm of the speed."""
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, features: Features, label: np.ndarray, schema: Schema) -> Self:
        """Learn from rows whose `label` is a class number, 0 for healthy."""
        zeros = np.zeros(len(schema), np.float32)
        bare = cls(
            is_power=schema.is_power,
            channel=schema.channel,
            levels=schema.columns("noise level"),
            typical_rpm=features.typical_rpm,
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
        degrees = len(healthy) - 1 + _BORROWED_UNITS
        variance = (len(healthy) * healthy.var(axis=0) + borrowed) / degrees
        least = np.where(bare.is_power, *_LEAST_SPREAD).astype(np.float32)
        return replace(bare, slope=slope, centre=healthy.mean(axis=0), spread=variance**0.5 + least)

    def standardise(self, features: Features) -> np.ndarray:
        """(rows, features) in healthy standard deviations."""
        powers, faintest = features.values, 1e-36
        if len(self.levels):  # fainter than this against the noise, a power is rounding error
            powers = powers / np.maximum(powers[:, self.levels], 1e-36)[:, self.channel]
            faintest = 1e-10
        relative = np.log(np.maximum(powers, faintest))
        values = np.where(self.is_power, relative, np.arcsinh(features.values))
        return (values - self._speed(features) * self.slope - self.centre) / self.spread

    def _speed(self, features: Features) -> np.ndarray:
        ratio = (features.rpm[:, None] + 1) / np.float32(self.typical_rpm + 1)
        return np.log(np.where(ratio > 0, ratio, 1))  # an unknown speed is the typical one
