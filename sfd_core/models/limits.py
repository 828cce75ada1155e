"""Limits from few units: what physics expects counts until the data has shown better."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_CUBE_ROOT = np.log(10) / 30  # of a power in dB; it makes a single line's scatter nearly normal
_PRIOR_DEGREES = 10  # of freedom, which keep the limit of one unit finite
_FEW_UNITS, _LEAST_SHARE = 6, 0.45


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
    x = np.expm1(_CUBE_ROOT * x) / _CUBE_ROOT if prior.single_line else x
    # The prior counts as one more unit, so it rules when there is only one.
    spread = float(np.sqrt(x.var() + prior.between_units**2 / units))
    limit = x.mean() + stdtrit(units + _PRIOR_DEGREES, 1 - risk) * spread
    limit = np.log1p(_CUBE_ROOT * limit) / _CUBE_ROOT if prior.single_line else limit
    least = prior.least_rise * np.clip(np.sqrt(_FEW_UNITS / units), _LEAST_SHARE, 1)
    return float(max(centre + limit, least)), spread
