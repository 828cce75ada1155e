"""Thresholds for a model's labels: "normal" first, then each fault."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from sfd_core.decision.baseline import upper_bound
from sfd_core.decision.threshold import grid_threshold, pso_threshold
from sfd_core.settings import Settings

_SURE = 1e-6


@dataclass(frozen=True, eq=False)
class Thresholds:
    """`curves` holds the F-measure on a 0.01 grid: one row for all labels, or one a fault."""

    values: np.ndarray
    curves: np.ndarray


def tune(scores: np.ndarray, truth: np.ndarray, real: np.ndarray, settings: Settings) -> Thresholds:
    """From held-out (recordings, labels) scores; `real` is False for synthetic units."""
    if settings.threshold_search != "per_fault":
        pso = settings.threshold_search == "pso"
        found = (
            pso_threshold(scores, truth, settings.seed) if pso else grid_threshold(scores, truth)
        )
        return Thresholds(np.full(scores.shape[1], found.threshold), found.curve[None])

    faults = range(1, scores.shape[1])
    searches = [grid_threshold(scores[:, [fault]], truth[:, [fault]]) for fault in faults]
    if settings.false_reject_budget is None:
        # The scores are probabilities: leave a half only for more than one standard error, which
        # synthetic units, being remixed real ones, do not shrink.
        units = np.maximum(truth[real, 1:].sum(axis=0), 1)
        best = np.array([search.f_measure for search in searches])
        enough = best - np.sqrt((best * (1 - best) + 1 / units) / units)
        good = [s.grid[s.curve >= f] for s, f in zip(searches, enough, strict=True)]
        values = np.array([grid[np.abs(grid - 0.5).argmin()] for grid in good]).clip(0.25, 0.9)
    else:
        # The healthy baseline spends the other half of the budget.
        risk = settings.false_reject_budget / 2 / len(faults)
        healthy = logit(scores[real & truth[:, 0], 1:].astype(float).clip(_SURE, 1 - _SURE))
        bounds = [
            max(upper_bound(own, risk, 0.5), np.quantile(own, 1 - risk, method="higher") + 1e-3)
            for own in healthy.T
        ]
        values = expit(bounds).clip(0.05, 0.999)
    # Torn between several faults, none of which reaches its threshold, is not healthy either.
    return Thresholds(
        np.r_[1 - max(values.max(), 0.5), values], np.array([s.curve for s in searches])
    )
