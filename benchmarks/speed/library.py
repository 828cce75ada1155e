"""Fuzzy entropy and the learner, beside their peers."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks.peers import run_peer
from benchmarks.speed.timing import Row, at_most, best, faster
from sfd_core import PairwiseSBELM, fuzzy_entropy, simd
from sfd_core.features.entropy.pairs import sum_all_pairs
from sfd_core.jit import kernel

RIVALS = "benchmarks.speed.rivals"
# For sixteen pairs of three coordinates: 3 differences, 3 absolute values, 3 maxima, 1 square,
# and 11 for the exponential and the sum. A fused multiply-add counts as one.
_PAIR_OPERATIONS = 21


def entropy() -> Iterator[Row]:
    batches = {n: _noise(n, 48_000 // n) for n in (256, 1000, 3000)}
    peers = run_peer(RIVALS, "entropy", **{f"x{n}": batch[0] for n, batch in batches.items()})
    for n, batch in batches.items():
        ours = best(partial(fuzzy_entropy, batch, n_jobs=1)) / len(batch)
        hub, kit, value = peers[f"x{n}"]
        np.testing.assert_allclose([value, _by_pdist(batch[0])], fuzzy_entropy(batch[0]), atol=1e-5)
        work = f"entropy of {n:,} points, one thread"
        yield faster(f"{work}: `pdist`", ours, best(partial(_by_pdist, batch[0])), 25)
        yield faster(f"{work}: EntropyHub", ours, hub)
        yield faster(f"{work}: NeuroKit2", ours, kit)


def long_series() -> Iterator[Row]:
    noise = _noise(60_000)[0]
    spikes = 300.0 * (np.arange(len(noise)) % 6000 == 17)
    for kind, x in {"noise": noise, "ties and outliers": np.round(3 * noise) + spikes}.items():
        long, short = (best(partial(fuzzy_entropy, x[:n])) for n in (60_000, 6000))
        yield at_most(f"entropy of 60,000 against 6,000 points, {kind}", long, short, 15)
        error = abs(fuzzy_entropy(x) - _by_lags(x))
        memory = " and ".join(f"{_peak_bytes(x[:n]) / n:.0f}" for n in (60_000, 6000))
        measured = f"{memory} bytes a point"
        yield Row("its memory and error", measured, f"{error:.0e}", "≤ 1e-5", error <= 1e-5)


def threads() -> Iterator[Row]:
    batch = _noise(3000, 640)
    two, one = (best(partial(fuzzy_entropy, batch, n_jobs=n), seconds=2) for n in (2, 1))
    yield faster("entropy of 640 × 3,000 points: two threads, one", two, one, 1.8)


def limit() -> Iterator[Row]:
    """The all-pairs kernel against a loop of arithmetic that waits for nothing."""
    count, repeats = 1024, 100_000
    operation = best(partial(_saturate, np.linspace(0, 1, 32, dtype=np.float32), repeats))
    floor = operation / (32 * repeats) * _PAIR_OPERATIONS / simd.WIDTH
    templates = _noise(count, 3 * 16).reshape(16, 3, count).astype(np.float32)
    pair = best(partial(sum_all_pairs, templates, 2)) / (16 * count * (count - 1) / 2)
    measured = f"{pair * 1e9:.3f} ns a pair against {floor * 1e9:.3f} ns"
    yield Row("all-pairs kernel: the arithmetic limit", measured, f"{floor / pair:.0%} of it")


def learner() -> Iterator[Row]:
    shape = {"n_informative": 8, "n_redundant": 0, "n_classes": 7, "n_clusters_per_class": 1}
    X, y = make_classification(2450 + 5000, 8, **shape, random_state=0)
    (X, X_test), (y, y_test) = np.split(scale(X), [2450]), np.split(y, [2450])
    ours, svc = PairwiseSBELM(200, random_state=0), CalibratedClassifierCV(SVC(), ensemble=False)
    rvm = run_peer(RIVALS, "relevance_vectors", X=X, y=y, X_test=X_test, y_test=y_test)

    fit, svc_fit = (best(partial(model.fit, X, y)) for model in (ours, svc))
    work = "`PairwiseSBELM.fit`, 2,450 × 8, 7 classes"
    yield faster(f"{work}: calibrated SVC", fit, svc_fit, 2)
    yield faster(f"{work}: fastrvm", fit, float(rvm["seconds"]), 10)
    accuracy, *others = ours.score(X_test, y_test), svc.score(X_test, y_test), rvm["accuracy"]
    measured, lead = (
        f"{accuracy:.3f} against {others[0]:.3f}, {others[1]:.3f}",
        accuracy - max(others),
    )
    yield Row("its accuracy: SVC, fastrvm", measured, f"{lead:+.3f}", "≥ −0.01", lead >= -0.01)
    predict, svc_predict = (best(partial(model.predict, X_test[:850])) for model in (ours, svc))
    yield faster("its `predict`, 850 rows: calibrated SVC", predict, svc_predict, 10)


def _noise(length: int, count: int = 1) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(count, length))


def _templates(x: np.ndarray) -> Iterator[np.ndarray]:
    """Those of length 2 and of length 3, each (length, count)."""
    for length in (2, 3):
        windows = np.stack([x[i : len(x) - 2 + i] for i in range(length)]) / (0.2 * x.std())
        yield windows - windows.mean(axis=0)


def _by_pdist(x: np.ndarray) -> float:
    twos, threes = (np.exp(-(pdist(each.T, "chebyshev") ** 2)).sum() for each in _templates(x))
    return np.log(twos / threes)


def _by_lags(x: np.ndarray) -> float:
    """All pairs in double precision, for series whose distances `pdist` could not hold."""

    def total(templates: np.ndarray) -> float:
        lags = range(1, templates.shape[1])
        squares = (np.square(templates[:, k:] - templates[:, :-k]).max(axis=0) for k in lags)
        return sum(np.exp(-np.minimum(each, 100)).sum() for each in squares)

    twos, threes = map(total, _templates(x))
    return np.log(twos / threes)


def _peak_bytes(x: np.ndarray) -> int:
    tracemalloc.start()
    fuzzy_entropy(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@kernel
def _saturate(values: np.ndarray, repeats: int) -> Any:
    """Sixteen independent chains, each with a multiply-add and a maximum a repeat."""
    a, b, c, d = _four(values, 0), _four(values, 4), _four(values, 8), _four(values, 12)
    by = simd.load(values, 16)
    for _ in range(repeats):
        a, b, c, d = _advance(a, by), _advance(b, by), _advance(c, by), _advance(d, by)
    return sum([simd.total(chain) for chain in a + b + c + d])


@kernel
def _four(values: np.ndarray, at: int) -> Any:
    load = simd.load
    return load(values, at), load(values, at + 1), load(values, at + 2), load(values, at + 3)


@kernel
def _advance(chains: Any, by: Any) -> Any:
    def step(x: Any) -> Any:
        return simd.maximum(simd.add(simd.multiply(x, by), by), by)

    return step(chains[0]), step(chains[1]), step(chains[2]), step(chains[3])
