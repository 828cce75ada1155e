"""A small robust regression, for which a call to LAPACK would take longer than the arithmetic."""

import numpy as np

from sfd_core.jit import kernel

_ROUNDS = 8


@kernel
def robust_fit(targets: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(rows, k) ridge coefficients of `basis` (k, points) for `targets` (rows, points).

    Each round weighs a point by 1 / (1 + its last error squared).
    """
    count, points = basis.shape
    found = np.zeros((len(targets), count))
    system, weight, fitted = np.empty((count, count + 1)), np.empty(points), np.empty(points)
    for row in range(len(targets)):
        target, weight[:] = targets[row], 1
        for _ in range(_ROUNDS):
            for i in range(count):
                for j in range(count + 1):
                    other, total = basis[j] if j < count else target, 1.0 * (i == j)
                    for at in range(points):
                        total += weight[at] * basis[i, at] * other[at]
                    system[i, j] = total
            for pivot in range(count):  # Gauss-Jordan; the ridge keeps each pivot above 1
                for i in range(count):
                    share = system[i, pivot] / system[pivot, pivot] * (i != pivot)
                    for j in range(count + 1):
                        system[i, j] -= share * system[pivot, j]
            fitted[:] = 0
            for i in range(count):
                found[row, i] = coefficient = system[i, count] / system[i, i]
                for at in range(points):
                    fitted[at] += coefficient * basis[i, at]
            for at in range(points):
                weight[at] = 1 / (1 + (target[at] - fitted[at]) ** 2)
    return found
