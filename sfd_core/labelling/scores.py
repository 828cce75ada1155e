"""How well predicted label sets match the true ones.

Both are boolean (recordings, labels) matrices. As in the papers, "normal" is a label of its own.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scores:
    """Each lies between 0 and 1, or is NaN where there is nothing to count."""

    precision: float
    recall: float
    f_measure: float
    """Pooled: hits, false labels and missed labels are summed over recordings first."""
    f_per_recording: float
    """The mean of each recording's own F-measure."""
    exact_match: float


def indicator(label_sets: Iterable[Collection[str]], labels: Sequence[str]) -> np.ndarray:
    """The (recordings, labels) matrix that says which label is in which set."""
    rows = [[label in label_set for label in labels] for label_set in label_sets]
    return np.array(rows, dtype=bool).reshape(len(rows), len(labels))


def share(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """`part / whole`; a share of nothing is NaN, without a warning."""
    with np.errstate(invalid="ignore"):
        return np.true_divide(part, whole)


def f_measure(hits: ArrayLike, n_predicted: ArrayLike, n_true: ArrayLike) -> np.ndarray:
    """2PR / (P + R), from counts of labels."""
    return share(np.multiply(2, hits), np.add(n_predicted, n_true))


def score(predicted: np.ndarray, truth: np.ndarray) -> Scores:
    """Every score of `predicted` against `truth`. A recording with no label on either matches."""
    hits, n_predicted, n_true = (each.sum(axis=1) for each in (predicted & truth, predicted, truth))
    own_f = np.nan_to_num(f_measure(hits, n_predicted, n_true), nan=1.0)
    return Scores(
        precision=float(share(hits.sum(), n_predicted.sum())),
        recall=float(share(hits.sum(), n_true.sum())),
        f_measure=float(f_measure(hits.sum(), n_predicted.sum(), n_true.sum())),
        f_per_recording=float(share(own_f.sum(), len(truth))),
        exact_match=float(share((predicted == truth).all(axis=1).sum(), len(truth))),
    )


def kinds(truth: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of the papers' three sets of recordings. Healthy ones are among the singles."""
    size = truth.sum(axis=1)
    return {"single": size <= 1, "simultaneous": size > 1, "all": size >= 0}


def scores_by_kind(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Every score of every kind: `single/recall`, `simultaneous/recall`, and `recall` for all."""
    return {
        name if kind == "all" else f"{kind}/{name}": value
        for kind, rows in kinds(truth).items()
        for name, value in asdict(score(predicted[rows], truth[rows])).items()
    }
