"""The learners that the papers compare SBELM with, and their two ways to many classes.

To add one, write a scikit-learn classifier with `predict_proba` in a file of its own and give it a
line in `LEARNERS`. It is only ever asked to tell two classes apart, on standardised inputs.
"""

from itertools import combinations
from typing import Self

import numpy as np
from scipy.linalg import lstsq, solve
from scipy.spatial.distance import cdist
from scipy.special import expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sfd_core.models.sbelm.classifier import SBELMClassifier
from sfd_core.models.sbelm.coupling import fuse


class PNN(ClassifierMixin, BaseEstimator):
    """Probabilistic neural network: each training sample votes, by half at a distance `spread`."""

    def __init__(self, spread: float = 1.0) -> None:
        self.spread = spread

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, self.targets_ = _one_hot(y)
        self.samples_ = X
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        distances = cdist(X, self.samples_, "sqeuclidean") / self.spread**2
        return softmax(-np.log(2) * distances, axis=1) @ self.targets_


class ELM(ClassifierMixin, BaseEstimator):
    """Extreme learning machine: least squares on random sigmoid nodes (2023, eq. 4)."""

    def __init__(self, n_hidden: int = 200, random_state: int | None = None) -> None:
        self.n_hidden = n_hidden
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, targets = _one_hot(y)
        rng = np.random.default_rng(self.random_state)
        self.weights_ = rng.normal(0, X.shape[1] ** -0.5, (X.shape[1], self.n_hidden))
        self.bias_ = rng.normal(size=self.n_hidden)
        self.beta_ = lstsq(self._hidden(X), targets - 0.5, lapack_driver="gelsy")[0]
        return self

    def _hidden(self, X: np.ndarray) -> np.ndarray:
        return expit(X @ self.weights_ + self.bias_)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return (0.5 + self._hidden(X) @ self.beta_).clip(0, 1)


class KELM(ClassifierMixin, BaseEstimator):
    """Kernel ELM: ridge regression with a Gaussian kernel of the mean squared difference."""

    def __init__(self, C: float = 1.0, gamma: float = 1.0) -> None:
        self.C = C
        self.gamma = gamma

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, targets = _one_hot(y)
        self.samples_ = X
        self.beta_ = solve(self._kernel(X) + np.eye(len(X)) / self.C, targets - 0.5, assume_a="pos")
        return self

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * cdist(X, self.samples_, "sqeuclidean") / X.shape[1])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return (0.5 + self._kernel(X) @ self.beta_).clip(0, 1)


def _one_hot(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes, index = np.unique(y, return_inverse=True)
    return classes, np.eye(len(classes))[index]


def _svm(kernel: str, C: float) -> CalibratedClassifierCV:
    return CalibratedClassifierCV(SVC(kernel=kernel, C=C, gamma="auto"), cv=3, ensemble=False)


LEARNERS: dict[str, list[BaseEstimator]] = {
    "PNN": [PNN(spread) for spread in (1, 1.5, 2, 2.5, 3)],
    "SVM": [_svm("rbf", 1), _svm("rbf", 10), _svm("rbf", 100), _svm("sigmoid", 1)],
    "ELM": [ELM(nodes) for nodes in range(10, 301, 10)],
    "KELM": [KELM(C=1, gamma=1)],
    "SBELM": [SBELMClassifier(200, guided=False)],
}
"""For each learner, the candidates that the papers choose among."""


class Contests:
    """A two-class `learner` for each pair of classes, or for each against all others."""

    def __init__(self, learner: BaseEstimator, *, pairwise: bool, seed: int) -> None:
        self.learner = clone(learner)
        if "random_state" in learner.get_params():
            self.learner.set_params(random_state=seed)
        self.pairwise = pairwise

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, index, self.counts_ = np.unique(y, return_inverse=True, return_counts=True)
        self.scaler_ = StandardScaler().fit(X)
        X, classes = self.scaler_.transform(X), range(len(self.classes_))
        if self.pairwise:
            contests = [(a, np.isin(index, (a, b))) for a, b in combinations(classes, 2)]
        else:
            contests = [(a, np.ones(len(X), dtype=bool)) for a in classes]
        self.models_ = [clone(self.learner).fit(X[rows], index[rows] == a) for a, rows in contests]
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(n, classes), each between 0 and 1. Pairs are fused as in the papers."""
        X = self.scaler_.transform(X)
        chances = np.column_stack([model.predict_proba(X)[:, 1] for model in self.models_])
        return fuse(logit(chances.clip(0, 1)), self.counts_) if self.pairwise else chances
