"""Fuzzy entropy."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from sfd_core.features.series import as_series


@njit(nogil=True, cache=True, fastmath=True)
def _pair_sum(points: NDArray, n: float) -> float:
    count = points.shape[1]
    row = np.empty(count, np.float32)
    total = 0.0
    for i in range(1, count):
        row[:i] = 0
        for axis in points:
            here = axis[i]
            for j in range(i):
                row[j] = max(row[j], abs(axis[j] - here))
        if n != 2:
            for j in range(i):
                row[j] = row[j] ** (n / 2)
        part = np.float32(0)
        for j in range(i):
            t = min(row[j] * row[j], np.float32(60)) * np.float32(1 / 16)
            p = np.float32(1 / 720) * t + np.float32(1 / 120)
            p = (p * t + np.float32(1 / 24)) * t + np.float32(1 / 6)
            p = ((p * t + np.float32(0.5)) * t + np.float32(1)) * t + np.float32(1)
            p = np.float32(1) / p
            p *= p
            p *= p
            p *= p
            part += p * p
        total += part
    return total


def fuzzy_entropy(
    x: ArrayLike, m: int = 2, r: float = 0.2, n: float = 2, *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """The fuzzy entropy along the last axis."""
    series = as_series(x, m + 2, "fuzzy entropy")
    result = np.zeros(series.shape[:-1])
    for index in np.ndindex(result.shape):
        row = series[index]
        if np.ptp(row) == 0:
            continue
        row = (row - row.mean()) / (r * row.std())
        for k, sign in ((m, 1), (m + 1, -1)):
            points = np.stack([row[c : c + len(row) - m] for c in range(k)])
            points = (points - points.mean(axis=0)).astype(np.float32)
            result[index] += sign * np.log(_pair_sum(points, float(n)))
    return result[()]
