"""Fuzzy entropy: how irregular a series is."""

import math
from functools import partial
from numbers import Integral
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfd_core.errors import SfdError
from sfd_core.features.entropy.pairs import log_sum_exactly, sum_all_pairs
from sfd_core.features.entropy.transform import sum_threes, sum_twos
from sfd_core.features.series import as_series
from sfd_core.jit import kernel
from sfd_core.threads import on_threads

_PER_THREAD = 2**13  # samples that pay for starting a thread
_PER_CHUNK = 2**16  # samples whose working arrays stay in the cache
_TRANSFORM_FROM = 1300  # templates; for fewer, visiting all pairs is faster
_MIN_FAST_R = 0.02  # a smaller tolerance drowns in the rounding of single precision


def fuzzy_entropy(
    x: ArrayLike, m: int = 2, r: float = 0.2, n: float = 2, *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """The fuzzy entropy of each series along the last axis.

    Take the first N - m windows of length k and subtract each one's mean. With d the Chebyshev
    distance of two windows, φ_k is the mean of exp(-(d / (r·SD))**n) over all pairs of them. The
    entropy is ln φ_m - ln φ_(m+1): 0 for a constant, about 2 for white noise, and the same at any
    scale and offset. The error is below 1e-5.

    Parameters
    ----------
    x : array_like of shape (..., N)
        With N ≥ m + 2. A lone column (N, 1) is one series.
    m : int
        The length of the windows.
    r : float
        The tolerance, in standard deviations of the series.
    n : float
        How sharply similarity falls with distance.
    n_jobs : int, optional
        The most threads to use; by default, one a core. The result does not depend on it.

    Returns
    -------
    ndarray of shape (...)
        A float for one series.

    Notes
    -----
    The time grows as N log N for m ≤ 2 with n = 2, else as N². An n other than 1 to 4, or r below
    0.02, takes a far slower path in double precision.

    References
    ----------
    Chen, Wang, Xie and Yu (2007), IEEE Trans. Neural Syst. Rehabil. Eng. 15(2), 266–272.

    Examples
    --------
    >>> i = np.arange(300)
    >>> print(f"{fuzzy_entropy(np.sin(0.37 * i) + 0.5 * np.sin(0.011 * i**2)):.4f}")
    1.5426
    """
    if not isinstance(m, Integral) or m < 1:
        raise SfdError(f"the window length m must be a whole number from 1, not {m!r}")
    if not (0 < r < math.inf and 0 < n < math.inf):
        raise SfdError(f"the tolerance r and the power n must be positive, not {r!r} and {n!r}")
    series = as_series(x, m + 2, "fuzzy entropy")
    rows = series.reshape(-1, series.shape[-1])
    cores = n_jobs if n_jobs and n_jobs > 0 else numba.config.NUMBA_NUM_THREADS
    threads = max(1, min(cores, len(rows), rows.size // _PER_THREAD))
    count = max(threads, min(len(rows), rows.size // _PER_CHUNK))
    chunks = [rows[len(rows) * at // count : len(rows) * (at + 1) // count] for at in range(count)]
    parts = on_threads(partial(_entropy, m=int(m), r=float(r), n=n), chunks, threads)
    return np.concatenate(parts).reshape(series.shape[:-1])[()]


def _entropy(rows: NDArray[np.float64], m: int, r: float, n: float) -> NDArray[np.float64]:
    varies = (rows != rows[:, :1]).any(axis=1)
    scaled = np.ascontiguousarray(rows[varies])
    _scale_to_tolerance(scaled, r)
    count = rows.shape[1] - m

    def log_sum(length: int) -> np.ndarray:
        sums = np.zeros(len(scaled))
        if r >= _MIN_FAST_R and n in (1, 2, 3, 4):
            sums = _fast_sum(_templates(scaled, length, count, np.dtype("f4")), int(n))
        logs = np.log(np.maximum(sums, 1))
        # Less than one pair's worth of similarity lies in the far tail, where rounding matters.
        if (unsure := sums < 1).any():
            templates = _templates(scaled[unsure], length, count, np.dtype("f8"))
            logs[unsure] = log_sum_exactly(templates, n)
        return logs

    entropy = np.zeros(len(rows))
    entropy[varies] = log_sum(m) - log_sum(m + 1)
    return entropy


def _fast_sum(templates: NDArray[np.float32], n: int) -> NDArray[np.float64]:
    _, length, count = templates.shape
    if length == 1:  # a centred single sample is zero
        return np.full(len(templates), count * (count - 1) / 2)
    if n == 2 and length == 2:
        return sum_twos(templates)
    if n == 2 and length == 3 and count >= _TRANSFORM_FROM:
        return sum_threes(templates)
    return sum_all_pairs(templates, n)


@kernel
def _scale_to_tolerance(rows: NDArray[np.float64], r: float) -> None:
    """Divides each row by r·SD in place. Its offset goes first, or the variance would cancel."""
    for series in range(len(rows)):
        row = rows[series]
        largest = 0.0
        for i in range(len(row)):
            largest = max(largest, abs(row[i]))
        # A power of two, which rounds nothing, keeps the variance from overflow and underflow.
        unit = 0.5 ** min(max(math.frexp(largest)[1], -1000), 1000)
        for i in range(len(row)):
            row[i] *= unit
        first, total, squares = row[0], 0.0, 0.0
        for i in range(len(row)):
            row[i] -= first
            total += row[i]
            squares += row[i] * row[i]
        scale = len(row) / (r * math.sqrt(len(row) * squares - total * total))
        for i in range(len(row)):
            row[i] *= scale


@kernel
def _templates(rows: NDArray[np.float64], length: int, count: int, dtype: np.dtype) -> NDArray[Any]:
    """The first `count` windows of each row, less their means: (rows, length, count)."""
    templates: NDArray[Any] = np.empty((len(rows), length, count), dtype)
    for series in range(len(rows)):
        means = np.zeros(count)
        for axis in range(length):
            samples = rows[series, axis:]
            for i in range(count):
                means[i] += samples[i] * (1 / length)
        for axis in range(length):
            samples = rows[series, axis:]
            for i in range(count):
                templates[series, axis, i] = samples[i] - means[i]
    return templates
