"""Sums of exp(-d**n) over all pairs of templates, d being their Chebyshev distance.

Templates are (series, length, count), centred and in units of the tolerance.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfd_core import simd
from sfd_core.jit import kernel
from sfd_core.simd import WIDTH

FAR = 64.0  # a distance at which nothing is similar
_RUN = 64  # terms added in single precision; more would pile up the rounding errors of ties
_NEAR_THEN_FAR = np.repeat(np.array([0, FAR], np.float32), WIDTH)


def sum_all_pairs(templates: NDArray[np.float32], n: int) -> NDArray[np.float64]:
    """One sum a series, in single precision, sixteen pairs at a time."""
    return _all_pairs_kernel(templates.shape[1], n)(templates)


def log_sum_exactly(templates: NDArray[np.float64], n: float) -> NDArray[np.float64]:
    """The logarithm of each series' sum, in double precision and safe from underflow."""
    result = np.full(len(templates), -np.inf)
    for lag in range(1, templates.shape[-1]):
        powers = np.abs(templates[..., lag:] - templates[..., :-lag]).max(axis=1) ** n
        least = powers.min(axis=1)
        result = np.logaddexp(result, np.log(np.exp(least[:, None] - powers).sum(axis=1)) - least)
    return result


@kernel
def far_from(lane: int) -> Any:
    """Distances of zero before `lane` and FAR from there on: a mask for the end of a row."""
    return simd.load(_NEAR_THEN_FAR, max(WIDTH - lane, 0))


@cache
def _all_pairs_kernel(length: int, n: int) -> Any:
    """With the length and the power as constants, the loops over them unroll."""

    @kernel
    def all_pairs(templates: NDArray[np.float32]) -> NDArray[np.float64]:
        n_series, _, count = templates.shape
        sums = np.zeros(n_series)
        stride = (count // WIDTH + 1) * WIDTH
        padded = np.zeros(length * stride, np.float32)
        for series in range(n_series):
            for axis in range(length):
                for i in range(count):
                    padded[axis * stride + i] = templates[series, axis, i]
            whole = simd.broadcast(0.0)
            for j in range(0, count, WIDTH):
                for run in range(j + 1, count, _RUN):
                    part = simd.broadcast(np.float32(0))
                    for i in range(run, min(run + _RUN, count)):
                        distance = far_from(i - j)
                        for axis in range(length):
                            others = simd.load(padded, axis * stride + j)
                            gap = simd.subtract(others, padded[np.uint64(axis * stride + i)])
                            distance = simd.maximum(distance, simd.absolute(gap))
                        power = distance
                        for _ in range(1, n):
                            power = simd.multiply(power, distance)
                        part = simd.add(part, simd.exp_negative(power))
                    whole = simd.add(whole, part)
            sums[series] = simd.total(whole)
        return sums

    return all_pairs
