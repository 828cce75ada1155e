"""Limits from few units: what physics expects counts until the data has shown better."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_CUBE_ROOT = np.log(10) / 30  # of a power in dB; it makes a single line's scatter nearly normal
_RANDOM_VECTOR = 10.0  # dB over its median, which a random vector's length exceeds once in 1,000
_PRIOR_DEGREES = 10  # of freedom, which keep the limit of one unit finite
_FEW_UNITS, _LEAST_SHARE = 6, 0.45
TREND_ERROR = 3.0  # times `between_speeds`, for each unit of log speed beyond the known ones


class Prior(NamedTuple):
    """What is assumed of a kind of indicator, in decibels."""

    least_rise: float
    """Below this, no rise is called damage. Many sound units can lower it by a little over half."""
    between_units: float
    between_speeds: float
    single_line: bool = False
    """One line is a random vector's length: in decibels it falls far more readily than it rises."""


def upper_limit(values: np.ndarray, units: int, risk: float, prior: Prior) -> tuple[float, float]:
    """What a new unit exceeds with this risk, and the spread, from held-out values in decibels."""
    centre = float(np.median(values))
    robust = max(1.4826 * np.median(np.abs(values - centre)), prior.between_units / 2)
    x = np.clip(values - centre, -4 * robust, 4 * robust)  # against a few wrong labels

    # The prior counts as one more unit, so it rules when there is only one.
    sigmas, unseen = stdtrit(units + _PRIOR_DEGREES, 1 - risk), prior.between_units / units**0.5
    spread = float(np.hypot(x.std(), unseen))
    limit = x.mean() + sigmas * spread
    if prior.single_line and limit > _RANDOM_VECTOR:
        roots = np.expm1(_CUBE_ROOT * x) / _CUBE_ROOT
        scatter = np.log1p(_CUBE_ROOT * (roots.mean() + sigmas * roots.std())) / _CUBE_ROOT
        limit = min(limit, np.hypot(max(scatter, _RANDOM_VECTOR), sigmas * unseen))
        spread = float(np.hypot(roots.std(), unseen))
    return float(max(centre + limit, least_rise(prior, units))), spread


def least_rise(prior: Prior, units: int) -> float:
    return prior.least_rise * float(np.clip(np.sqrt(_FEW_UNITS / units), _LEAST_SHARE, 1))
