"""Sparse Bayesian logistic regression: the learner inside every SBELM.

Each weight has a Gaussian prior with a precision of its own, and the precisions maximise the
evidence under the Laplace approximation (the 2023 paper's eqs. 5-16). Basis functions are added,
re-estimated and deleted one at a time (Tipping and Faul, 2003), so the cubic work is on the few
that are kept. One approximation serves a round of such steps, each a rank-one update.

The kernels use no BLAS, so the result is the same on any number of threads.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfd_core.errors import SfdError
from sfd_core.jit import kernel

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

_MIN_GAIN = 1e-3  # nats of evidence for which a step is worth taking
_MAX_ROUNDS = 100
_STEPS_PER_ROUND = 64
_SETBACK = 1.0  # nats below the best evidence so far, at which a round is undone
_MAX_ENTRIES = 3  # a function that has entered and left this often stays out


def sparse_bayes_logistic(
    design: ArrayLike, target: ArrayLike, weight: ArrayLike | None = None
) -> Floats:
    """The most probable weights (k,) of the columns of `design` (n, k); most are zero.

    `target` (n,) is 0 or 1, and a row of `weight` 2 counts as two rows. There is no intercept:
    add a column of ones, and centre the others. The weights stay finite on separable data.
    """
    basis = np.require(np.transpose(design), np.float64, ["C", "W"])
    target = np.array(target, dtype=np.float64)
    weight = np.ones(target.shape) if weight is None else np.array(weight, dtype=np.float64)
    if basis.ndim != 2 or not target.shape == weight.shape == basis.shape[1:]:
        raise SfdError(f"a design of shape {basis.T.shape} needs one target and one weight a row")
    if not all(np.isfinite(each).all() for each in (basis, target, weight)):
        raise SfdError("the design, the targets or the weights hold NaN or infinity")

    # A function that is left out has a precision and a weight of zero.
    precision, beta, entries = np.zeros((3, len(basis)))
    steps, best, safe = _STEPS_PER_ROUND, -np.inf, (precision.copy(), beta.copy())
    for _ in range(_MAX_ROUNDS):
        kept = np.flatnonzero(precision)
        evidence, *laplace = _find_mode(basis, target, weight, kept, precision, beta)
        if evidence > best - _SETBACK:
            best, safe = max(best, evidence), (precision.copy(), beta.copy())
            if not _improve(basis, kept, precision, beta, entries, steps, *laplace):
                break
        elif steps > 1:  # the round went beyond where its approximation holds
            steps //= 2
            precision[:], beta[:] = safe
        else:
            break
    return safe[1]


@kernel
def _find_mode(
    basis: Floats, target: Floats, weight: Floats, kept: Integers, precision: Floats, beta: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """Moves `beta` to the posterior's mode by Newton's method, halving steps that overshoot.

    Returns the log evidence, the weights' covariance, and each row's curvature and residual.
    """
    size, n = len(kept), len(target)
    covariance = np.empty((size, size))
    step, gradient = np.zeros(size), np.zeros(size)
    curvature, residual, weighted = np.zeros(n), np.zeros(n), np.zeros(n)
    log_determinant = np.nan
    least = 0.0  # the loss with all weights zero, from where the start counts as a step
    for i in range(n):
        least += weight[i] * np.log(2)
    for j in range(size):
        step[j] = beta[kept[j]]
    for _ in range(100):
        logits, loss = np.zeros(n), 0.0
        for k in kept:
            _add(logits, beta[k], basis[k])
            loss += 0.5 * precision[k] * beta[k] ** 2
        for i in range(n):
            odds = np.exp(-abs(logits[i]))
            curvature[i] = weight[i] * odds / (1 + odds) ** 2
            residual[i] = weight[i] * (target[i] - (1.0 if logits[i] > 0 else odds) / (1 + odds))
            loss += weight[i] * (np.log(1 + odds) + ((logits[i] > 0) - target[i]) * logits[i])
        if loss > least * (1 + 1e-9):
            for j in range(size):
                step[j] *= 0.5
                beta[kept[j]] -= step[j]
            continue
        least = loss
        for j in range(size):
            function = basis[kept[j]]
            _multiply(weighted, function, curvature)
            for other in range(j + 1):
                covariance[j, other] = covariance[other, j] = _dot(weighted, basis[kept[other]])
            covariance[j, j] += precision[kept[j]]
            gradient[j] = _dot(function, residual) - precision[kept[j]] * beta[kept[j]]
        log_determinant = _invert(covariance)
        for j in range(size):
            step[j] = _dot(covariance[j], gradient)
        if _dot(step, gradient) < 1e-6:
            break
        for j in range(size):
            beta[kept[j]] += step[j]
    for k in kept:
        log_determinant -= np.log(precision[k])
    return -loss - 0.5 * log_determinant, covariance, curvature, residual


@kernel
def _improve(
    basis: Floats,
    kept: Integers,
    precision: Floats,
    beta: Floats,
    entries: Floats,
    steps: int,
    covariance: Floats,
    curvature: Floats,
    residual: Floats,
) -> bool:
    """One round of steps on `precision` and `beta`. Returns whether any was worth taking."""
    count, size = len(basis), len(kept)
    # Each function that is kept, or enters, has a slot; one that leaves keeps it, with zeros.
    members, slots = np.empty(size + steps, np.int64), np.empty(count, np.int64)
    sigma, gram = np.zeros((size + steps, size + steps)), np.empty((size + steps, count))
    # For a function left out: how much of it is new (S), and how much of the error it explains (Q).
    norm, sparsity, quality = np.zeros(count), np.zeros(count), np.zeros(count)
    weighted = np.zeros(len(curvature))
    for k in range(count):
        _multiply(weighted, basis[k], curvature)
        norm[k] = sparsity[k] = _dot(weighted, basis[k])
        quality[k] = _dot(basis[k], residual)
        for j in range(size):
            gram[j, k] = _dot(weighted, basis[kept[j]])
    for j in range(size):
        members[j], slots[kept[j]] = kept[j], j
        _add(sigma[j, :size], 1.0, covariance[j])
        explained = _combine(covariance[j], gram)
        for k in range(count):
            sparsity[k] -= explained[k] * gram[j, k]

    for step in range(steps):
        best, best_gain, best_precision = -1, _MIN_GAIN, 0.0
        for k in range(count):
            if precision[k] > 0:
                variance = sigma[slots[k], slots[k]]
                gain, optimum = _optimum(1 / variance - precision[k], beta[k] / variance)
                gain -= 0.5 * (np.log(precision[k] * variance) + beta[k] ** 2 / variance)
                gain += _MIN_GAIN * (optimum == 0)  # leaving is always worth a step
            elif entries[k] < _MAX_ENTRIES and sparsity[k] > 1e-8 * norm[k]:
                gain, optimum = _optimum(sparsity[k], quality[k])
            else:
                continue
            if gain > best_gain * (1 + 1e-9):  # of equal functions, the first
                best, best_gain, best_precision = k, gain, optimum
        if best < 0:
            return step > 0

        # Either way the covariance loses kappa·direction·directionᵀ.
        if precision[best] > 0:
            direction = np.zeros(size)
            _add(direction, 1.0, sigma[slots[best]])
            kappa, pull = direction[slots[best]], beta[best]
            if best_precision > 0:
                kappa += 1 / (best_precision - precision[best])
            kappa = 1 / kappa
        else:
            direction = np.zeros(size + 1)
            for j in range(size):
                _add(direction, gram[j, best], sigma[j])
            _multiply(weighted, basis[best], curvature)
            for k in range(count):
                gram[size, k] = _dot(weighted, basis[k])
            direction[size], members[size], slots[best] = -1.0, best, size
            kappa, pull = -1 / (best_precision + sparsity[best]), -quality[best]
            entries[best] += 1
            size += 1
        precision[best] = best_precision
        for j in range(size):
            _add(sigma[j, :size], -kappa * direction[j], direction)
            k = members[j]
            beta[k] = beta[k] - kappa * pull * direction[j] if precision[k] > 0 else 0.0
        change = _combine(direction, gram)
        for k in range(count):
            sparsity[k] += kappa * change[k] ** 2
            quality[k] += kappa * pull * change[k]
    return True


@kernel
def _optimum(sparsity: float, quality: float) -> tuple[float, float]:
    """The most evidence that one function can add, and the precision at which it does."""
    if sparsity <= 0 or quality * quality <= sparsity:
        return 0.0, 0.0
    ratio = quality * quality / sparsity
    return 0.5 * (ratio - 1 - np.log(ratio)), sparsity / (ratio - 1)


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _multiply(to: Floats, a: Floats, b: Floats) -> None:
    for i in range(len(to)):
        to[i] = a[i] * b[i]


@kernel
def _add(to: Floats, factor: float, values: Floats) -> None:
    for i in range(len(to)):
        to[i] += factor * values[i]


@kernel
def _combine(factors: Floats, rows: Floats) -> Floats:
    """The sum of the first rows, each times its factor."""
    total = np.zeros(rows.shape[1])
    for j in range(len(factors)):
        _add(total, factors[j], rows[j])
    return total


@kernel
def _invert(matrix: Floats) -> float:
    """Inverts a positive definite matrix in place (Gauss-Jordan); returns its log determinant."""
    log_determinant = 0.0
    for j in range(len(matrix)):
        log_determinant += np.log(matrix[j, j])
        pivot, matrix[j, j] = 1 / matrix[j, j], 1.0
        for k in range(len(matrix)):
            matrix[j, k] *= pivot
        for i in range(len(matrix)):
            if i != j:
                factor, matrix[i, j] = matrix[i, j], 0.0
                _add(matrix[i], -factor, matrix[j])
    return log_determinant
