"""Thresholds for a model's labels: "normal" first, then each fault."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfd_core.labelling.threshold import GRID, grid_threshold, pso_threshold
from sfd_core.settings import Settings
from sfd_core.storage.codec import stored

_TOLD_APART = 0.75  # the area under the ROC curve below which a fault is never named
_MARGIN = 0.05  # in probability; by less, a few units may well be ranked right by chance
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

    @classmethod
    def untuned(cls, n_faults: int) -> Self:
        return cls(np.full(1 + n_faults, 0.5), np.empty((0, len(GRID))))


def tune(scores: np.ndarray, truth: np.ndarray, settings: Settings) -> Thresholds:
    """From held-out (recordings, labels) scores."""
    if settings.threshold_search != "per_fault":
        pso = settings.threshold_search == "pso"
        found = (
            pso_threshold(scores, truth, settings.seed) if pso else grid_threshold(scores, truth)
        )
        values = np.full(scores.shape[1], found.threshold)
        return Thresholds(values, found.curve[None])

    faults = range(1, scores.shape[1])
    searches = [grid_threshold(scores[:, [fault]], truth[:, [fault]]) for fault in faults]
    healthy = scores[truth[:, 0], 1:].astype(float)
    if settings.false_reject_budget is None:
        # The scores are probabilities, so 0.5 is the natural threshold. Of all thresholds whose
        # F-measure is within one standard error of the best, take the one nearest to it.
        units = np.maximum(truth[:, 1:].sum(axis=0), 1)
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
    hopeless = [
        _ranked_right(scores[truth[:, f], f], healthy[:, f - 1]) < _TOLD_APART for f in faults
    ]
    values[hopeless], normal = 1, _SURELY_NOT_HEALTHY / 2 ** sum(hopeless)
    curves = np.reshape([search.curve for search in searches], (len(faults), len(GRID)))
    return Thresholds(np.r_[normal, values], curves)


def _ranked_right(faulty: np.ndarray, healthy: np.ndarray) -> float:
    """The area under the ROC curve; 1 if there are too few recordings to tell."""
    if min(len(faulty), len(healthy)) < _FEWEST_TO_TELL:
        return 1.0
    return float(np.searchsorted(np.sort(healthy), faulty - _MARGIN).mean() / len(healthy))
