"""The papers' two searches for the threshold that maximises the pooled F-measure.

`scores` and `truth` are (recordings, labels); a label is predicted when its score is at least
the threshold.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sfd_core.labelling.scores import f_measure

GRID = np.arange(101) / 100

_PARTICLES, _ITERATIONS, _INERTIA, _LEARNING_FACTOR = 100, 1000, 0.9, 2.0
_TOP_SPEED = 0.2  # the 2023 paper names none, but its constants make an unlimited swarm diverge


@dataclass(frozen=True)
class ThresholdSearch:
    """The best threshold, its F-measure, and the F-measure at each point of the 0.01 grid."""

    threshold: float
    f_measure: float
    grid: np.ndarray
    curve: np.ndarray


def grid_threshold(scores: np.ndarray, truth: np.ndarray) -> ThresholdSearch:
    """Search a 0.01 grid (2015). Of equally good thresholds, take the longest run's middle."""
    curve = _objective(scores, truth)(GRID)
    starts, ends = np.flatnonzero(np.diff(np.r_[0, curve == curve.max(), 0])).reshape(-1, 2).T
    longest = np.argmax(ends - starts)
    middle = (starts[longest] + ends[longest] - 1) // 2
    return ThresholdSearch(float(GRID[middle]), float(curve[middle]), GRID, curve)


def pso_threshold(scores: np.ndarray, truth: np.ndarray, seed: int) -> ThresholdSearch:
    """Search by particle swarm (2023), then move midway between the two nearest scores."""
    objective = _objective(scores, truth)
    rng = np.random.default_rng(seed)
    position, speed = rng.random(_PARTICLES), np.zeros(_PARTICLES)
    best, best_f = position, objective(position)
    for own_pull, swarm_pull in _LEARNING_FACTOR * rng.random((_ITERATIONS, 2, _PARTICLES)):
        leader = best[best_f.argmax()]
        speed = _INERTIA * speed + own_pull * (best - position) + swarm_pull * (leader - position)
        speed = speed.clip(-_TOP_SPEED, _TOP_SPEED)
        position = (position + speed).clip(0, 1)
        f = objective(position)
        best, best_f = np.where(f > best_f, position, best), np.maximum(f, best_f)
    found = best[best_f.argmax()]
    below, above = scores[scores < found].max(initial=0), scores[scores >= found].min(initial=1)
    middle = max((below + above) / 2, np.nextafter(below, 1)) if found > 0 else above / 2
    return ThresholdSearch(float(middle), float(best_f.max()), GRID, objective(GRID))


def _objective(scores: np.ndarray, truth: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The pooled F-measure as a function of thresholds: one sort, then a look-up for each."""
    order = np.argsort(scores, axis=None)
    ascending, is_true = scores.ravel()[order].astype(float), truth.ravel()[order]
    hits = is_true.sum() - np.r_[0, is_true.cumsum()]
    steps = np.nan_to_num(f_measure(hits, np.arange(len(order), -1, -1), is_true.sum()))
    return lambda thresholds: steps[ascending.searchsorted(thresholds)]
