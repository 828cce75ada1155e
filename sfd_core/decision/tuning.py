"""Thresholds for a model's labels: "normal" first, then each fault."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sfd_core.decision.threshold import GRID, grid_threshold, pso_threshold
from sfd_core.settings import Settings
from sfd_core.storage.codec import stored

_TOLD_APART = 0.75  # the area under the ROC curve below which a fault is never named
_FEWEST_TO_TELL = 4
_MOST_FALSE_ALARMS = 0.05  # the share of healthy units that any one fault may be named in
# "normal" has a threshold too: a unit may be surely faulty while no single fault is sure.
_SURELY_NOT_HEALTHY = 0.2


@stored("thresholds")
@dataclass(frozen=True, eq=False)
class Thresholds:
    """`curves` holds the F-measure on a 0.01 grid: one row for all labels, or one a fault."""

    values: np.ndarray
    curves: np.ndarray
    deviation_limit: float
    """The most that a unit may deviate from the healthy ones and pass. The papers have none."""

    @classmethod
    def untuned(cls, n_faults: int, settings: Settings) -> Self:
        limit = 1.0 if settings.calibrated else math.inf
        return cls(np.full(1 + n_faults, 0.5), np.empty((0, len(GRID))), limit)


def tune(scores: np.ndarray, truth: np.ndarray, real: np.ndarray, settings: Settings) -> Thresholds:
    """From held-out (recordings, labels) scores; `real` is False for synthetic units."""
    untuned = Thresholds.untuned(scores.shape[1] - 1, settings)
    if settings.threshold_search != "per_fault":
        pso = settings.threshold_search == "pso"
        found = (
            pso_threshold(scores, truth, settings.seed) if pso else grid_threshold(scores, truth)
        )
        values = np.full(scores.shape[1], found.threshold)
        return replace(untuned, values=values, curves=found.curve[None])

    faults = range(1, scores.shape[1])
    searches = [grid_threshold(scores[:, [fault]], truth[:, [fault]]) for fault in faults]
    healthy = scores[real & truth[:, 0], 1:].astype(float)
    if settings.false_reject_budget is None:
        # The scores are probabilities, so 0.5 is the natural threshold. Of all thresholds whose
        # F-measure is within one standard error of the best, take the one nearest to it. Only real
        # units count towards that error, because the synthetic ones are made from them.
        units = np.maximum(truth[real, 1:].sum(axis=0), 1)
        best = np.array([search.f_measure for search in searches])
        enough = best - np.sqrt((best * (1 - best) + 1 / units) / units)
        good = [s.grid[s.curve >= f] for s, f in zip(searches, enough, strict=True)]
        values = np.array([grid[np.abs(grid - 0.5).argmin()] for grid in good]).clip(0.25, 0.9)
        risk = _MOST_FALSE_ALARMS
    else:
        values, risk = (
            np.full(len(faults), 0.5),
            settings.false_reject_budget / 2 / max(len(faults), 1),
        )
    # A fault that cannot be told from healthy must not drag the healthy units down with it.
    if len(healthy) > 1:
        values = np.maximum(values, np.quantile(healthy, 1 - risk, axis=0, method="lower") + 1e-3)
    hopeless = np.array(
        [
            _ranked_right(scores[real & truth[:, f], f], healthy[:, f - 1]) < _TOLD_APART
            for f in faults
        ],
        bool,
    )
    values[hopeless], normal = 1, _SURELY_NOT_HEALTHY / 2 ** hopeless.sum()
    curves = np.reshape([search.curve for search in searches], (len(faults), len(GRID)))
    return replace(untuned, values=np.r_[normal, values], curves=curves)


def _ranked_right(faulty: np.ndarray, healthy: np.ndarray) -> float:
    """The area under the ROC curve; 1 if there are too few recordings to tell."""
    if min(len(faulty), len(healthy)) < _FEWEST_TO_TELL:
        return 1.0
    return float(np.searchsorted(np.sort(healthy), faulty).mean() / len(healthy))
