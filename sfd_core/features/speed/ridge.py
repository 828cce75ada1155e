"""The best smooth path through a table of evidence over time (the Viterbi algorithm)."""

import numpy as np

from sfd_core.jit import kernel


def best_ridge(
    evidence: np.ndarray, widest: int, cost: float, through: np.ndarray | None = None
) -> np.ndarray:
    """For each row of (moments, candidates), the candidate on the path with the most evidence.

    A step of up to `widest` candidates costs `cost` times its square. At some moment the path
    must pass a candidate that `through` marks.
    """
    evidence = np.ascontiguousarray(evidence, np.float32)
    costs = cost * np.arange(-widest, widest + 1, dtype=np.float32) ** 2
    before = _best_totals(evidence, costs)
    if through is None:
        return _path_to(before[-1].argmax(), before, costs)
    after = _best_totals(evidence[::-1].copy(), costs)
    totals = np.where(through, before + after[::-1] - evidence, -np.inf)
    moment, candidate = np.unravel_index(totals.argmax(), totals.shape)
    onwards = _path_to(candidate, after[: len(after) - moment], costs)[::-1]
    return np.append(_path_to(candidate, before[: moment + 1], costs), onwards[1:])


@kernel
def _best_totals(evidence: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The evidence of the best path up to each cell."""
    totals, widest, count = evidence.copy(), len(costs) // 2, evidence.shape[1]
    earlier = np.full(count + 2 * widest, -np.inf, np.float32)
    best = np.empty(count, np.float32)
    for at in range(1, len(evidence)):
        for place in range(count):
            earlier[widest + place], best[place] = totals[at - 1, place], -np.inf
        for step in range(len(costs)):
            shifted, cost = earlier[step:], costs[step]
            for place in range(count):
                best[place] = np.maximum(best[place], shifted[place] - cost)
        for place in range(count):
            totals[at, place] += best[place]
    return totals


@kernel
def _path_to(end: int, totals: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The best path that ends at this candidate in the last row."""
    path, widest = np.full(len(totals), end), len(costs) // 2
    for at in range(len(totals) - 1, 0, -1):
        place, best = path[at], -np.inf
        for other in range(max(place - widest, 0), min(place + widest + 1, totals.shape[1])):
            total = totals[at - 1, other] - costs[other - place + widest]
            if total > best:
                best, path[at - 1] = total, other
    return path
