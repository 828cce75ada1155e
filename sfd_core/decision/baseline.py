"""The healthy range of the papers' presets and of format 1 models. `auto` has `models.anomaly`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from sfd_core.features.schema import Features
from sfd_core.models.examples import Examples, speed_steps
from sfd_core.models.reference import decibels
from sfd_core.models.scaling import Scaling
from sfd_core.storage.codec import stored

_STRONGEST = 6  # features that make up a distance: a fault may show in only a few
_ENOUGH_FOR_A_SPEED = 10  # healthy units
_SAME_SPEED = 1.02  # the factor by which a bench misses its set speed
_TAIL = 1.15  # the largest of many features has a longer tail than a log-normal
_FOLDS = 10
_RISK = 0.005


def _upper_bound(values: np.ndarray, risk: float, least_spread: float) -> float:
    """What the next value exceeds with this risk, if these are normal but for a few strays."""
    centre = np.median(values)
    robust = max(1.4826 * np.median(np.abs(values - centre)), least_spread)
    spread = max(np.clip(values - centre, -3 * robust, 3 * robust).std(), least_spread)
    quantile = stdtrit(max(len(values) - 1, 4), 1 - risk)
    return float(centre + quantile * spread * np.sqrt(1 + 1 / len(values)))


@stored("healthy range")
@dataclass(frozen=True, eq=False)
class HealthyRange:
    """The standardised features of the healthy units between two speeds."""

    slowest: float
    fastest: float
    centre: np.ndarray
    spread: np.ndarray
    limit: float = 1.0

    @classmethod
    def of(cls, standardised: np.ndarray, rpm: np.ndarray, limit: float = 1.0) -> Self:
        # One faulty unit that is labelled healthy must not widen the range.
        median = np.median(standardised, axis=0)
        usual = 1.4826 * np.median(np.abs(standardised - median), axis=0)
        reach = 4 * np.maximum(usual, np.median(usual))
        clipped = np.clip(standardised, median - reach, median + reach)
        n, variance = len(clipped), clipped.var(axis=0)
        spread = np.sqrt((n * variance + 6 * np.median(variance)) / (n + 5) + 0.05)
        return cls(float(rpm.min()), float(rpm.max()), clipped.mean(axis=0), spread, limit)

    def distances(self, standardised: np.ndarray) -> np.ndarray:
        return (standardised - self.centre) / self.spread


@stored("baseline")
@dataclass(frozen=True, eq=False)
class Baseline:
    """A range for each speed with enough healthy units, and last, one for any speed."""

    scaling: Scaling
    ranges: tuple[HealthyRange, ...]
    typical: float
    """The median deviation of held-out healthy units."""

    @classmethod
    def fit(cls, examples: Examples, scaling: Scaling) -> Self:
        """Set each limit so that a new healthy unit seldom exceeds it."""
        features = examples.features[examples.healthy]
        standardised, rpm = scaling.standardise(features), features.rpm
        group, step = examples.group[examples.healthy], speed_steps(rpm)
        by_group = np.unique(group, return_inverse=True)[1] % _FOLDS
        parts = [
            (step == each, by_group[step == each])
            for each in np.unique(step)
            if len(set(group[step == each])) >= _ENOUGH_FOR_A_SPEED
        ]
        # A speed without a range of its own is as far from the others as a held-out speed is.
        several = step.max() > 0
        parts.append((step >= 0, step if several else examples.fold[examples.healthy]))
        ranges, typical = [], []
        for rows, fold in parts:
            own, speeds, scores = standardised[rows], rpm[rows], np.ones(rows.sum())
            for held in (fold == each for each in np.unique(fold)):
                known = held if held.all() else ~held
                distances = HealthyRange.of(own[known], speeds[known]).distances(own[held])
                scores[held] = _strongest(distances, scaling.is_power)
            limit = _TAIL * np.exp(_upper_bound(np.log(np.maximum(scores, 1)), _RISK, 0.08))
            ranges.append(HealthyRange.of(own, speeds, limit))
            typical.append(np.median(scores) / limit)
        return cls(scaling, tuple(ranges), float(np.median(typical[:-1] or typical)))

    def range_at(self, rpm: float) -> HealthyRange:
        near = (r for r in self.ranges if r.slowest / _SAME_SPEED <= rpm <= r.fastest * _SAME_SPEED)
        return next(near, self.ranges[-1])

    def deviation(self, features: Features) -> np.ndarray:
        """For each window of a recording, its distance from healthy; 1 is the limit."""
        healthy = self.range_at(features.rpm.mean())
        distances = healthy.distances(self.scaling.standardise(features))
        return _strongest(distances, self.scaling.is_power) / healthy.limit

    def healthy_band(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """What healthy units show at each window's speed, and their spread, in decibels."""
        healthy, scaling = self.range_at(features.rpm.mean()), self.scaling
        # The first pass gives the healthy noise level, of which the other powers are multiples.
        at_level = replace(features, values=scaling.restore(healthy.centre, features))
        usual, high = (
            decibels(replace(features, values=scaling.restore(centre, at_level)))
            for centre in (healthy.centre, healthy.centre + healthy.spread)
        )
        return usual, high - usual


def _strongest(distances: np.ndarray, is_power: np.ndarray) -> np.ndarray:
    """Damage adds power, so where there are powers, only their rises count."""
    rises = distances[:, is_power] if is_power.any() else np.abs(distances)
    return np.sort(rises, axis=1)[:, -_STRONGEST:].mean(axis=1)
