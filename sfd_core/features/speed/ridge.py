"""The best smooth path through a table of evidence over time (the Viterbi algorithm)."""

import numpy as np

from sfd_core.jit import kernel


def best_ridge(
    evidence: np.ndarray, widest: int, cost: float, through: np.ndarray | bool = True
) -> np.ndarray:
    """For each row of (moments, candidates), the candidate on the path with the most evidence.

    A step of up to `widest` candidates costs `cost` times its square. At some moment the path
    must pass a candidate that `through` marks.
    """
    before, came_from = _best_totals(evidence, widest, cost)
    after, goes_to = (each[::-1] for each in _best_totals(evidence[::-1].copy(), widest, cost))
    totals = np.where(through, before + after - evidence, -np.inf)
    path = np.empty(len(evidence), int)
    anchor, candidate = np.unravel_index(totals.argmax(), totals.shape)
    path[anchor] = candidate
    for at in range(anchor, 0, -1):
        path[at - 1] = came_from[at, path[at]]
    for at in range(anchor, len(path) - 1):
        path[at + 1] = goes_to[at, path[at]]
    return path


@kernel
def _best_totals(evidence: np.ndarray, widest: int, cost: float) -> tuple[np.ndarray, np.ndarray]:
    """The evidence of the best path up to each cell, and where it was a moment earlier."""
    totals, origin = evidence.copy(), np.zeros(evidence.shape, np.int32)
    count = evidence.shape[1]
    for at in range(1, len(evidence)):
        for place in range(count):
            best = -np.inf
            for other in range(max(place - widest, 0), min(place + widest + 1, count)):
                total = totals[at - 1, other] - cost * (other - place) ** 2
                if total > best:
                    best, origin[at, place] = total, other
            totals[at, place] += best
    return totals, origin
