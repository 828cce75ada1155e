"""Recognising a gearbox that was recorded before, by the resonances in its noise floor.

With few units a class, a model cannot learn what a fault sounds like in general. But it can tell
when it hears one of those very units again, at any speed, and it then knows its faults.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from sfd_core.features.schema import Schema
from sfd_core.models.examples import NEVER_HELD_OUT, Examples
from sfd_core.storage.codec import stored

_SHRINKAGE = 0.3  # of the within-class covariance towards independent bands
_CLEARLY_NEARER = 1.25  # how much farther the second nearest label set must be, in mean squares
_SOFTNESS = 0.04
_FARTHEST = 1.5  # times the largest distance of a held-out recording from its own label set
_RELIABLE = 0.95  # the share of held-out recordings that it must place right, to be used at all


@stored("recogniser")
@dataclass(frozen=True, eq=False)
class Recogniser:
    """Mahalanobis distances to each recorded label set."""

    columns: np.ndarray
    whitening: np.ndarray
    centres: np.ndarray
    farthest: float = np.inf

    @classmethod
    def fit(
        cls, standardised: np.ndarray, examples: Examples, schema: Schema
    ) -> tuple[Self, np.ndarray] | None:
        """With its held-out answers; None if those are not reliable."""
        columns, label = schema.columns("noise floor"), examples.label
        folds = set(examples.fold) - {NEVER_HELD_OUT}
        if not (len(columns) and folds):
            return None
        distances = np.zeros((len(label), len(examples.label_sets)))
        for held in (examples.fold == each for each in folds):
            model = cls._of(standardised[~held], label[~held], columns)
            distances[held] = model._distances(standardised[held])
        tested = examples.fold != NEVER_HELD_OUT
        if (distances.argmin(axis=1) == label)[tested].mean() < _RELIABLE:
            return None
        farthest = _FARTHEST * float(distances[np.arange(len(label)), label].max())
        whole = cls._of(standardised, label, columns)
        return cls(columns, whole.whitening, whole.centres, farthest), _shares(distances, farthest)

    @classmethod
    def _of(cls, standardised: np.ndarray, label: np.ndarray, columns: np.ndarray) -> Self:
        x = standardised[:, columns].astype(float)
        centres = np.array([x[label == each].mean(axis=0) for each in range(label.max() + 1)])
        spread = (x - centres[label]).std(axis=0) + 0.05
        within = (x - centres[label]) / spread
        covariance = within.T @ within / len(x) + _SHRINKAGE * np.eye(len(columns))
        whitening = (np.linalg.inv(np.linalg.cholesky(covariance)) / spread).T.astype(np.float32)
        return cls(columns, whitening, centres @ whitening)

    def __call__(self, standardised: np.ndarray) -> np.ndarray:
        """(windows, label sets): near 1 for the one that is recognised, else all near 0."""
        return _shares(self._distances(standardised), self.farthest)

    def _distances(self, standardised: np.ndarray) -> np.ndarray:
        points = standardised[:, self.columns] @ self.whitening
        return np.square(points[:, None] - self.centres).mean(axis=-1)


def _shares(distances: np.ndarray, farthest: float) -> np.ndarray:
    nearest, second = np.sort(distances)[:, :2].T
    sure = expit((second / (nearest + 1e-12) - _CLEARLY_NEARER) / _SOFTNESS) * (nearest <= farthest)
    return (distances == nearest[:, None]) * sure[:, None]
