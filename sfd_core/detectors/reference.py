"""What healthy units show at a given speed, load and sensor gain, in decibels."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sfd_core.features.examples import speed_steps
from sfd_core.features.schema import INDICATORS, Features, Schema
from sfd_core.storage.codec import stored

_CELL = 0.06  # the widest range of speeds, in their logarithm, that counts as one speed
_REACH = 0.07  # how far in speed a resonance's effect on a line carries
_TREND_PRIOR = 0.1  # speeds that vary by less say little about a trend
_LOAD_MARGIN = 0.5  # standard deviations beyond the healthy loads that are still put down to load
_ROWS_FOR_A_LOAD = 5
_UNSEEN_SPREAD = 2.0  # dB; it counts as one more recording, so one alone has a spread too
_ROUNDS = 8  # of the robust regression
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
    """Above a healthy unit with this one's gains, and as nearly its load as is plausible."""
    gain: np.ndarray
    """(windows, channels) by how many dB each channel as a whole lies beyond the healthy ones."""
    new: np.ndarray
    """(windows,) how new the speed is, from 0 to 1."""
    beyond: np.ndarray
    """(windows,) how far the speed lies beyond the known ones, in its logarithm."""

    def rows(self, rows: np.ndarray | list[int]) -> Departure:
        return Departure(*(each[rows] for each in self))


@stored("reference")
@dataclass(frozen=True, eq=False)
class HealthyReference:
    """A recording's gains and load are not stated, so they are fitted to it as factors."""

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
    gains: np.ndarray
    """(channels, features): 1 for the features that grow with each channel's gain."""
    loads: np.ndarray
    """(0 or more, features): what varies most besides, which is taken for the load."""
    factor_range: np.ndarray
    """(2, gains and loads): the lowest and the highest among healthy units."""
    spread: np.ndarray
    """(features,) how much healthy units differ besides."""
    sweeps: tuple[float, float] = (0, 0)
    """The least and the most that the speed varied within a healthy window."""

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

        anchors = schema.columns("spectrum", *INDICATORS)
        anchors = anchors[schema.is_power[anchors]]
        anchors = anchors if len(anchors) else np.flatnonzero(schema.is_power)
        gains = (schema.channel == np.unique(schema.channel[anchors])[:, None]) * schema.is_power
        rest = values - _at_speed(speed, speeds, centre, slope, offsets)
        anchor_spread = np.hypot(rest[:, anchors].std(axis=0), 0.5)

        def factors_of(loads: np.ndarray) -> np.ndarray:
            return _factors(rest, anchors, anchor_spread, gains, loads)

        loads = np.empty((0, len(schema)))
        if len(anchors) and len(rest) >= _ROWS_FOR_A_LOAD:  # the first principal component
            left = rest - factors_of(loads) @ gains
            scores = np.linalg.svd(left[:, anchors] / anchor_spread, full_matrices=False)[0]
            loads = scores[:, :1].T @ left * np.sqrt(len(left)) / (len(left) + 2)
        factors = factors_of(loads)
        # An entropy varies far less than a power does.
        unseen = _UNSEEN_SPREAD * np.where(schema.is_kind("entropy"), 0.1, 1) / len(rest) ** 0.5
        return cls(
            speeds,
            centre,
            slope,
            offsets,
            anchors,
            anchor_spread,
            gains,
            loads,
            np.quantile(factors, [0.02, 0.98], axis=0, method="nearest"),
            np.hypot((rest - factors @ np.vstack([gains, loads])).std(axis=0), unseen),
            (healthy.sweep.min(), healthy.sweep.max()),
        )

    def compare(self, features: Features) -> Departure:
        level, speed = decibels(features), _log_speed(features)
        rest = level - _at_speed(speed, self.speeds, self.centre, self.slope, self.offsets)
        factors = _factors(rest, self.anchors, self.anchor_spread, self.gains, self.loads)
        usual = factors.clip(*self.factor_range)
        expected = level - rest + usual @ np.vstack([self.gains, self.loads])
        gain, load = np.hsplit(factors - usual, [len(self.gains)])
        # A load far beyond the healthy ones could explain a fault away.
        rise = (
            level
            - expected
            - gain @ self.gains
            - load.clip(-_LOAD_MARGIN, _LOAD_MARGIN) @ self.loads
        )
        beyond = np.maximum(self.speeds.min() - speed, speed - self.speeds.max()).clip(min=0)
        # A run-up is as new to a model of steady speeds as the speeds at its ends would be.
        sweep = np.abs(features.sweep - features.sweep.clip(*self.sweeps)) / 2
        known = _nearness(speed, self.speeds).max(axis=1) * np.exp(-((sweep / _REACH) ** 2))
        return Departure(level, expected, rest, rise, gain, np.sqrt(1 - known**2), beyond + sweep)


def _at_speed(
    speed: np.ndarray,
    speeds: np.ndarray,
    centre: np.ndarray,
    slope: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    near = _nearness(speed, speeds)
    local = near / np.maximum(near.sum(axis=1, keepdims=True), 1) @ offsets
    return centre + (speed[:, None] - speeds.mean()) * slope + local


def _nearness(speed: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    gap = (np.abs(speed[:, None] - speeds) - _CELL / 3).clip(min=0)
    return np.exp(-((gap / _REACH) ** 2))


def _factors(
    rest: np.ndarray, anchors: np.ndarray, spread: np.ndarray, gains: np.ndarray, loads: np.ndarray
) -> np.ndarray:
    """A robust regression, which the few features that a fault raises do not move."""
    target, basis = rest[:, anchors] / spread, np.vstack([gains, loads])[:, anchors] / spread
    products = (basis[:, None] * basis).reshape(len(basis) ** 2, len(anchors)).T
    # A load counts in standard deviations, so it is known to be small. A gain may be anything.
    weight, ridge = np.ones_like(target), np.diag([1e-9] * len(gains) + [1.0] * len(loads))
    for _ in range(_ROUNDS):
        normal = (weight @ products).reshape(len(target), *ridge.shape) + ridge
        found = np.linalg.solve(normal, ((weight * target) @ basis.T)[..., None])[..., 0]
        weight = 1 / (1 + (target - found @ basis) ** 2)
    return found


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
