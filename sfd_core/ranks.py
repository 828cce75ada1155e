"""Medians and quantiles along the last axis. A verdict takes dozens, mostly of short rows.

On those, sorting is several times faster than `np.median` and `np.quantile`, and gives their
results for finite values.
"""

import numpy as np


def quantiles(values: np.ndarray, *shares: float) -> list[np.ndarray]:
    ranked, found = np.sort(values), []
    last = ranked.shape[-1] - 1
    for share in shares:
        below, beyond = divmod(share * last, 1)
        low = ranked[..., int(below)]
        found.append(low + beyond * (ranked[..., int(below) + 1] - low) if beyond else low)
    return found


def median(values: np.ndarray) -> np.ndarray:
    return quantiles(values, 0.5)[0]
