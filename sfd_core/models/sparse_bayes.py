"""Sparse Bayesian logistic regression: the learner inside every SBELM.

Each weight has a Gaussian prior with a precision of its own, and the precisions maximise the
evidence under the Laplace approximation. Basis functions are added, re-estimated and deleted one
at a time (Tipping and Faul, 2003), so the work grows with those kept, not with those offered.
"""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
kernel = njit(nogil=True, cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")

_MIN_GAIN = 1e-3  # in nats of evidence
_MAX_KEPT = 256
_MAX_ROUNDS = 200
_STEPS_PER_ROUND = 8
_MAX_ENTRIES = 3  # a function that keeps entering and leaving is left out


def sparse_bayes_logistic(
    design: ArrayLike, target: ArrayLike, weight: ArrayLike | None = None
) -> Floats:
    """The most probable weights (k,) of the columns of `design` (n, k); most are zero.

    `target` (n,) is 0 or 1, and a row of `weight` 2 counts as two rows. There is no intercept:
    add a column of ones for it.
    """
    basis = np.require(np.transpose(design), np.float64, "CW")
    target = np.array(target, dtype=np.float64)
    weight = np.ones(len(target)) if weight is None else np.array(weight, dtype=np.float64)
    return _solve(basis, target, weight)


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _add(to: Floats, factor: float, values: Floats) -> None:
    for i in range(len(to)):
        to[i] += factor * values[i]


@kernel
def _invert(matrix: Floats) -> None:
    """Inverts a positive definite matrix in place, by Gauss-Jordan elimination."""
    for j in range(len(matrix)):
        pivot = 1 / matrix[j, j]
        matrix[j, j] = 1.0
        for k in range(len(matrix)):
            matrix[j, k] *= pivot
        for i in range(len(matrix)):
            if i != j:
                factor, matrix[i, j] = matrix[i, j], 0.0
                _add(matrix[i], -factor, matrix[j])


@kernel
def _solve(basis: Floats, target: Floats, weight: Floats) -> Floats:
    K, N = basis.shape
    cap = min(K, _MAX_KEPT)
    kept = np.zeros(cap, np.int64)
    slot = np.zeros(K, np.int64) - 1
    entries = np.zeros(K, np.int64)
    alpha, mean, step, grad = np.zeros(cap), np.zeros(cap), np.zeros(cap), np.zeros(cap)
    gram = np.empty((cap, K))
    sigma = np.empty((cap, cap))
    S, Q, D, v = np.zeros(K), np.zeros(K), np.zeros(K), np.zeros(K)
    z, b, res, tmp = np.zeros(N), np.zeros(N), np.zeros(N), np.zeros(N)
    M = 0
    for rnd in range(_MAX_ROUNDS + 1):
        best = np.inf
        inv = np.empty((M, M))
        for it in range(100):
            z[:] = 0.0
            loss = 0.0
            for j in range(M):
                _add(z, mean[j], basis[kept[j]])
                loss += 0.5 * alpha[j] * mean[j] ** 2
            for i in range(N):
                e = np.exp(-abs(z[i]))
                y = (1.0 if z[i] > 0 else e) / (1 + e)
                b[i] = weight[i] * e / (1 + e) ** 2
                res[i] = weight[i] * (target[i] - y)
                loss += weight[i] * (np.log(1 + e) + max(z[i], 0.0) - target[i] * z[i])
            if loss > best + 1e-9:
                for j in range(M):
                    step[j] *= 0.5
                    mean[j] -= step[j]
                continue
            best = loss
            for j in range(M):
                for i in range(N):
                    tmp[i] = b[i] * basis[kept[j], i]
                for k in range(j + 1):
                    inv[j, k] = inv[k, j] = _dot(tmp, basis[kept[k]])
                inv[j, j] += alpha[j]
                grad[j] = _dot(res, basis[kept[j]]) - alpha[j] * mean[j]
            _invert(inv)
            for j in range(M):
                step[j] = _dot(inv[j], grad[:M])
            if _dot(step[:M], grad[:M]) < 1e-7:
                break
            _add(mean[:M], 1.0, step[:M])
        if rnd == _MAX_ROUNDS:
            break
        for k in range(K):
            total = 0.0
            for i in range(N):
                total += b[i] * basis[k, i] * basis[k, i]
            S[k] = D[k] = total
            Q[k] = _dot(res, basis[k])
        for j in range(M):
            for i in range(N):
                tmp[i] = b[i] * basis[kept[j], i]
            for k in range(K):
                gram[j, k] = _dot(tmp, basis[k])
        for j in range(M):
            v[:] = 0.0
            for k in range(M):
                sigma[j, k] = inv[j, k]
                _add(v, inv[j, k], gram[k])
            for k in range(K):
                S[k] -= v[k] * gram[j, k]
        moves = 0
        for _ in range(_STEPS_PER_ROUND + M):
            pick, top, new = -1, _MIN_GAIN, 0.0
            for k in range(K):
                j = slot[k]
                if j >= 0:
                    s, q = 1 / sigma[j, j] - alpha[j], mean[j] / sigma[j, j]
                    gain = -0.5 * (np.log(alpha[j] * sigma[j, j]) + q * mean[j])
                elif M < cap and entries[k] < _MAX_ENTRIES and S[k] > 1e-8 * D[k]:
                    s, q, gain = S[k], Q[k], 0.0
                else:
                    continue
                a = np.inf
                if s > 0 and q * q > s:
                    x = q * q / s
                    gain += 0.5 * (x - 1 - np.log(x))
                    a = s / (x - 1)
                elif j >= 0:
                    gain = max(gain, 2 * _MIN_GAIN)
                if gain > top * (1 + 1e-9):
                    pick, top, new = k, gain, a
            if pick < 0:
                break
            moves += 1
            j = slot[pick]
            if j < 0:
                j = M
                for i in range(N):
                    tmp[i] = b[i] * basis[pick, i]
                for k in range(K):
                    gram[j, k] = _dot(tmp, basis[k])
                for k in range(M):
                    grad[k] = gram[k, pick]
                for k in range(M):
                    step[k] = _dot(sigma[k, :M], grad[:M])
                    sigma[k, j] = sigma[j, k] = 0.0
                step[j], sigma[j, j], mean[j] = -1.0, 0.0, 0.0
                kappa, c = -1 / (new + S[pick]), -Q[pick]
                kept[j], slot[pick] = pick, j
                entries[pick] += 1
                M += 1
            else:
                for k in range(M):
                    step[k] = sigma[j, k]
                kappa, c = 1 / (sigma[j, j] + 1 / (new - alpha[j])), mean[j]
            alpha[j] = new
            v[:] = 0.0
            for k in range(M):
                _add(v, step[k], gram[k])
                _add(sigma[k, :M], -kappa * step[k], step[:M])
                mean[k] -= kappa * c * step[k]
            for k in range(K):
                S[k] += kappa * v[k] * v[k]
                Q[k] += kappa * c * v[k]
            if new == np.inf:
                M -= 1
                kept[j], alpha[j], mean[j] = kept[M], alpha[M], mean[M]
                slot[kept[j]] = j
                slot[pick] = -1
                for k in range(K):
                    gram[j, k] = gram[M, k]
                for k in range(M + 1):
                    sigma[j, k] = sigma[M, k]
                for k in range(M):
                    sigma[k, j] = sigma[k, M]
        if moves == 0:
            break
    result = np.zeros(K)
    for j in range(M):
        result[kept[j]] = mean[j]
    return result
