"""From the windows of a recording to one answer for all of it."""

import math

import numpy as np

from sfd_core.features.schema import Features
from sfd_core.models.scorers import worst_mean

# In log-odds. Each further window is another chance for a false alarm, so one window alone must
# be surer the more there are.
_COST_OF_WINDOWS, _MOST_COST = 2.0, 7.0


def over_windows(scores: np.ndarray, share: float) -> np.ndarray:
    """The scores for "normal" and for each fault, from the worst `share` of the windows."""
    return np.append(-worst_mean(-scores[:, 0], share), worst_mean(scores[:, 1:], share))


def clearest_window(log_odds: np.ndarray) -> np.ndarray:
    """The log-odds of a fault that comes and goes, from those (windows, …) of each window."""
    return log_odds.max(axis=0) - min(_COST_OF_WINDOWS * math.log(len(log_odds)), _MOST_COST)


def lasting_or_passing(log_odds: np.ndarray, share: float) -> np.ndarray:
    return np.maximum(worst_mean(log_odds, share), clearest_window(log_odds))


def when(shows: np.ndarray, features: Features, seconds: float) -> str:
    """ ", from 24 to 26 s" for what shows in only some windows of this length; else ""."""
    if not 0 < 2 * np.count_nonzero(shows) < len(shows) or np.isnan(features.start).any():
        return ""
    edges = np.flatnonzero(np.diff(np.r_[0, shows, 0])).reshape(-1, 2)
    spans = [
        f"{features.start[a]:.4g} to {features.start[b - 1] + seconds:.4g} s" for a, b in edges
    ]
    return f", from {' and '.join(spans[:3])}{' and later' if len(spans) > 3 else ''}"
