"""What healthy units show at a given speed, load and sensor gain, in decibels."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from sfd_core.features.schema import INDICATORS, Features, Schema
from sfd_core.models.examples import speed_steps
from sfd_core.models.loudness import Loudness
from sfd_core.models.regression import robust_fit
from sfd_core.ranks import median
from sfd_core.storage.codec import stored

_CELL = 0.06  # the widest range of speeds, in their logarithm, that counts as one speed
_REACH = 0.07  # how far in speed a resonance's effect on a line carries
_TREND_PRIOR = 0.1  # speeds that vary by less say little about a trend
_GAIN_MARGIN = 2.0  # dB beyond the healthy units' gains that are still put down to the sensor
_LOAD_MARGIN = 0.5  # the same for load, in standard deviations
_ROWS_A_FACTOR, _MOST_FACTORS = 5, 2
_UNSEEN_SPREAD = 2.0  # dB; it counts as one more recording, so one alone has a spread too
_USUAL_OFFSET = 2.0  # dB; it counts as one more speed
_FEWEST_TO_BORROW = 10
_STRAY = 4.0  # robust standard deviations; one faulty unit labelled healthy must not count more


def decibels(features: Features) -> np.ndarray:
    return 10 * np.log10(np.maximum(features.values, np.float32(1e-36)))


class Departure(NamedTuple):
    """How windows differ from healthy ones. The first four are (windows, features) in decibels."""

    level: np.ndarray
    expected: np.ndarray
    """What a healthy unit shows at that speed, and at a load and gains that some of them had."""
    above_speed: np.ndarray
    """Above the average healthy unit at that speed, whatever its load and gains."""
    rise: np.ndarray
    """Above a healthy unit whose load and gains may lie a little beyond those of any that ran."""
    new: np.ndarray
    """(windows,) how new the speed is, from 0 to 1."""
    beyond: np.ndarray
    """(windows,) how far the speed lies beyond the known ones, in its logarithm."""

    def rows(self, rows: np.ndarray | list[int]) -> Departure:
        return Departure(*(each[rows] for each in self))


@stored("reference")
@dataclass(frozen=True, eq=False)
class HealthyReference:
    """A recording's load and gains are not stated, so they are fitted to it as factors.

    No factor may go far beyond what healthy units showed, so none can explain a fault away.
    """

    speeds: np.ndarray
    """(cells,) the logarithm of each rpm at which healthy units ran; 0 if speeds are unknown."""
    centre: np.ndarray
    slope: np.ndarray
    """(features,) the trend with the logarithm of the speed."""
    offsets: np.ndarray
    """(cells, features) what each speed adds to the trend, as lines meet resonances."""
    anchors: np.ndarray
    """The columns that the factors are fitted to."""
    anchor_spread: np.ndarray
    loadings: np.ndarray
    """(factors, features): first each channel's gain, then what varies most besides: the load."""
    factor_range: np.ndarray
    """(3, factors): the lowest and the highest among healthy units, and a margin."""
    spread: np.ndarray
    """(features,) how much healthy units differ besides."""
    sweeps: tuple[float, float] = (0, 0)
    """The least and the most that the speed varied within a healthy window."""
    loudness: Loudness = field(default_factory=Loudness)

    @classmethod
    def fit(cls, healthy: Features, schema: Schema) -> Self:
        values, speed = decibels(healthy), _log_speed(healthy)
        cell = _cells(healthy.rpm, speed)
        speeds = np.array([speed[cell == each].mean() for each in range(cell.max() + 1)])
        medians = np.array([np.median(values[cell == each], axis=0) for each in range(len(speeds))])
        values = medians[cell] + _without_strays(values - medians[cell])
        means = np.array([values[cell == each].mean(axis=0) for each in range(len(speeds))])
        varied, centre = speeds - speeds.mean(), means.mean(axis=0)
        slope = varied @ means / (varied @ varied + _TREND_PRIOR**2)
        offsets = means - centre - np.outer(varied, slope)
        # The mean of a few units is uncertain, so part of each offset is only chance.
        chance = (values - means[cell]).var(axis=0) / np.bincount(cell)[:, None]
        real = ((offsets**2).sum(axis=0) + _USUAL_OFFSET**2) / max(len(speeds) - 1, 1)
        offsets *= real / (real + chance)

        anchors = schema.columns("spectrum", *INDICATORS)
        anchors = anchors[schema.is_power[anchors]]
        channel = schema.channel
        gains = (channel == np.unique(channel[anchors])[:, None]) * schema.is_power * 1.0
        bare = cls(
            speeds, centre, slope, offsets, anchors, np.ones(len(anchors)), gains, gains[:0], centre
        )
        rest = values - bare._at_speed(speed, bare._nearness(speed))
        bare = replace(bare, anchor_spread=np.hypot(rest[:, anchors].std(axis=0), 0.5))
        loadings = np.vstack([gains, bare._load_loadings(rest)])
        found = replace(bare, loadings=loadings)._factors(rest)
        margin = np.where(np.arange(len(loadings)) < len(gains), _GAIN_MARGIN, _LOAD_MARGIN)
        low, high = np.quantile(found, [0.02, 0.98], axis=0, method="nearest")
        spread = np.hypot((rest - found @ loadings).std(axis=0), _UNSEEN_SPREAD / len(rest) ** 0.5)
        # The sensor's own noise fills the weaker half, whatever the load.
        strong = anchors[centre[anchors] >= median(centre[anchors])] if len(anchors) else anchors
        return replace(
            bare,
            loadings=loadings,
            factor_range=np.array([low, high, margin]),
            spread=spread,
            sweeps=(healthy.sweep.min(), healthy.sweep.max()),
            loudness=Loudness.fit(rest, strong, schema),
        )

    def refined(self, features: Features, rise: np.ndarray, sound: np.ndarray) -> Self:
        """Centred anew on more rows; `sound` (rows, features) marks where they are healthy."""
        cell, offsets = self._nearness(_log_speed(features)), self.offsets.copy()
        for at, near in enumerate(cell.T > 0.5):
            counts = sound[near].sum(axis=0)
            total = (_without_strays(rise[near]) * sound[near]).sum(axis=0) if near.any() else 0
            offsets[at] += total / np.maximum(counts, 1) * (counts >= _FEWEST_TO_BORROW)
        return replace(self, offsets=offsets)

    def compare(self, features: Features) -> Departure:
        level, speed = decibels(features), _log_speed(features)
        near = self._nearness(speed)
        rest, (low, high, margin) = level - self._at_speed(speed, near), self.factor_range
        factors = self._factors(rest)
        expected = level - rest + factors.clip(low, high) @ self.loadings
        rise = rest - factors.clip(low - margin, high + margin) @ self.loadings
        beyond = np.maximum(self.speeds.min() - speed, speed - self.speeds.max()).clip(min=0)
        # A run-up is as new to a model of steady speeds as the speeds at its ends would be.
        sweep = np.abs(features.sweep - features.sweep.clip(*self.sweeps)) / 2
        known = near.max(axis=1) * np.exp(-((sweep / _REACH) ** 2))
        return Departure(level, expected, rest, rise, np.sqrt(1 - known**2), beyond + sweep)

    def _at_speed(self, speed: np.ndarray, near: np.ndarray) -> np.ndarray:
        local = near / np.maximum(near.sum(axis=1, keepdims=True), 1) @ self.offsets
        return self.centre + (speed[:, None] - self.speeds.mean()) * self.slope + local

    def _nearness(self, speed: np.ndarray) -> np.ndarray:
        gap = (np.abs(speed[:, None] - self.speeds) - _CELL / 3).clip(min=0)
        return np.exp(-((gap / _REACH) ** 2))

    def _factors(self, rest: np.ndarray) -> np.ndarray:
        """A robust regression, which the few features that a fault raises do not move."""
        target = rest.take(self.anchors, axis=1) / self.anchor_spread
        return robust_fit(target, self.loadings.take(self.anchors, axis=1) / self.anchor_spread)

    def _load_loadings(self, rest: np.ndarray) -> np.ndarray:
        """The principal components of what the gains leave over."""
        count = min(len(rest) // _ROWS_A_FACTOR, _MOST_FACTORS, len(self.anchors))
        rest = rest - self._factors(rest) @ self.loadings
        scores = np.linalg.svd(rest[:, self.anchors] / self.anchor_spread, full_matrices=False)[0]
        return scores[:, :count].T @ rest * np.sqrt(len(rest)) / (len(rest) + 2)


def _log_speed(features: Features) -> np.ndarray:
    return np.log(np.where(features.rpm > 0, features.rpm, 1), dtype=float)


def _cells(rpm: np.ndarray, speed: np.ndarray) -> np.ndarray:
    step = speed_steps(rpm)
    lowest = np.array([speed[step == each].min() for each in range(step.max() + 1)])
    pairs = np.column_stack([step, (speed - lowest[step]) // _CELL])
    return np.unique(pairs, axis=0, return_inverse=True)[1].ravel()


def _without_strays(rest: np.ndarray) -> np.ndarray:
    usual = 1.4826 * np.median(np.abs(rest), axis=0)
    reach = _STRAY * np.maximum(usual, max(float(np.median(usual)), 1.0))
    return np.clip(rest, -reach, reach)
