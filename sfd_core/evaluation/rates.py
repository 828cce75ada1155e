"""Error rates whose certainty comes from the number of units, not of recordings."""

from dataclasses import dataclass
from math import nan

import pandas as pd
from scipy.special import betaincinv

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Rate:
    """A share of units with its interval. Without units, the three shares are NaN."""

    value: float
    low: float
    high: float
    count: float
    """The units affected; one with several recordings counts by the share of them affected."""
    units: int

    def interval(self) -> str:
        return f"{percent(self.low)} to {percent(self.high)}"


def rate_over_units(happened: pd.Series, unit: pd.Series) -> Rate:
    """How often something `happened` to a recording, with each unit weighing the same.

    The interval is Clopper and Pearson's over units, so that testing one unit again and again
    buys no certainty.
    """
    shares = happened.astype(float).groupby(unit).mean()
    count, units = float(shares.sum()), len(shares)
    if not units:
        return Rate(nan, nan, nan, 0, 0)
    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(count, units - count + 1, tail) if count > 0 else 0
    high = betaincinv(count + 1, units - count, 1 - tail) if count < units else 1
    return Rate(count / units, float(low), float(high), count, units)


def percent(share: float) -> str:
    """A share for reading. One that is not quite none or all is never rounded to either."""
    if pd.isna(share):
        return "–"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1\u00a0%" if share < 0.5 else ">99.9\u00a0%"
    return f"{100 * share:.1f}".removesuffix(".0") + "\u00a0%"
