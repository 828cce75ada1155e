"""The sparse Bayesian extreme learning machine, as a scikit-learn classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from sfd_core.errors import DatasetError
from sfd_core.models.network import Network, sigmoid
from sfd_core.models.sparse_bayes import sparse_bayes_logistic


class BaseSBELM(ClassifierMixin, BaseEstimator):
    """Several two-class SBELMs on one random hidden layer."""

    def __init__(
        self, n_hidden: int = 200, *, direct_links: bool = False, random_state: int | None = None
    ) -> None:
        self.n_hidden = n_hidden
        self.direct_links = direct_links
        self.random_state = random_state

    def _contests(self, n_classes: int) -> NDArray:
        """(outputs, classes): +1 for the classes an output favours, -1 against, 0 left out."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weight = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise DatasetError("an SBELM needs two classes or more, but y holds one class")
        self.class_counts_ = np.bincount(labels, weight)
        centre = np.average(X, axis=0, weights=weight)
        spread = np.sqrt(np.average((X - centre) ** 2, axis=0, weights=weight))
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-13 * abs(centre))
        rng = check_random_state(self.random_state)
        W = rng.normal(size=(X.shape[1], self.n_hidden)) * scale[:, None] / np.sqrt(X.shape[1])
        bias = rng.normal(size=self.n_hidden) - centre @ W
        basis = sigmoid(X @ W + bias)
        if self.direct_links:
            basis = np.hstack([basis, X * (scale > 0)])
        contests = self._contests(len(self.classes_))
        beta = np.zeros((self.n_hidden + X.shape[1], len(contests)))
        intercept = np.zeros(len(contests))
        for output, contest in enumerate(contests):
            rows = contest[labels] != 0
            part = basis[rows]
            mean = np.average(part, axis=0, weights=weight[rows])
            design = np.column_stack([part - mean, np.ones(len(part))])
            found = sparse_bayes_logistic(design, contest[labels[rows]] > 0, weight[rows])
            beta[: len(mean), output] = found[:-1]
            intercept[output] = found[-1] - mean @ found[:-1]
        nodes, direct = beta[: self.n_hidden], beta[self.n_hidden :]
        used = nodes.any(axis=1)
        self.network_ = Network(W[:, used], bias[used], nodes[used], direct, intercept)
        return self

    def _logits(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.network_.logits(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: ArrayLike) -> NDArray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class SBELMClassifier(BaseSBELM):
    """One SBELM for two classes, where a positive logit favours the second; else one a class."""

    def _contests(self, n_classes: int) -> NDArray:
        against_all = 2 * np.eye(n_classes) - 1
        return against_all[1:] if n_classes == 2 else against_all

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        logits = self._logits(X)
        if logits.shape[1] == 1:
            logits = np.hstack([-logits, logits])
        chances = sigmoid(logits) + 1e-300
        return chances / chances.sum(axis=1, keepdims=True)
