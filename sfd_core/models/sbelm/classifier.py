"""The sparse Bayesian extreme learning machine, as a scikit-learn classifier."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import block_diag
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from sfd_core.errors import DatasetError
from sfd_core.models.sbelm.hidden import Floats, Nodes, blind_nodes, guided_nodes, steer
from sfd_core.models.sbelm.network import Network, sigmoid
from sfd_core.models.sbelm.sparse_bayes import sparse_bayes_logistic

_THREADS = ThreadpoolController()


PARAMETERS = """Parameters
    ----------
    n_hidden : int
        The random sigmoid nodes that each SBELM starts from. It keeps a few of them.
    guided : bool
        Draw the nodes where the classes lie, which matters with many inputs and few rows. False
        draws them without a look at the data, as the papers do.
    direct_links : bool
        Offer the inputs themselves beside the nodes. With `guided=False`, this finds the few
        inputs that matter among many.
    random_state : int or RandomState, optional
        Seeds the nodes. A seed fixes the model, whatever the order of the rows.

    Attributes
    ----------
    classes_, class_counts_ : ndarray of shape (classes,)
        The labels, and the summed sample weight of each.
    network_ : Network
        The trained network, with one output an SBELM. It standardises the inputs itself."""


class BaseSBELM(ClassifierMixin, BaseEstimator, ABC):
    """Several two-class SBELMs. A subclass says which classes each one sets against which."""

    def __init__(
        self,
        n_hidden: int = 200,
        *,
        guided: bool = True,
        direct_links: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.guided = guided
        self.direct_links = direct_links
        self.random_state = random_state

    @abstractmethod
    def _contests(self, n_classes: int) -> Floats:
        """(outputs, classes): 1 where an output stands for a class, -1 against it, else 0."""

    @abstractmethod
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probabilities (n, classes) of the rows of `X` (n, inputs); each row sums to one."""

    def predict(self, X: ArrayLike) -> NDArray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learns from `X` (n, inputs) and `y` (n,). A row of weight 2 counts as two rows."""
        check_scalar(self.n_hidden, "n_hidden", Integral, min_val=0 if self.direct_links else 1)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        weight = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        X, y, weight = (np.asarray(each)[weight > 0] for each in (X, y, weight))
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise DatasetError("an SBELM needs two classes or more, but got one class")
        self.class_counts_ = np.bincount(labels, weight)
        # Sorted and merged, so that neither order nor repetition of rows changes what is drawn.
        rows, places = np.unique(np.column_stack([labels, X]), axis=0, return_inverse=True)
        with _THREADS.limit(limits=1, user_api="blas"):  # its rounding depends on its threads
            self.network_ = self._train(
                rows[:, 1:], rows[:, 0].astype(np.intp), np.bincount(places, weight).astype(float)
            )
        return self

    def _train(self, X: Floats, labels: NDArray[np.intp], weight: Floats) -> Network:
        centre = np.average(X, axis=0, weights=weight)
        spread = np.sqrt(np.average(np.square(X - centre), axis=0, weights=weight))
        scale = 1 / np.where(spread > 1e-13 * np.abs(centre), spread, np.inf)
        X = (X - centre) * scale
        steered = steer(X, labels, weight) if self.guided and self.n_hidden else None
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

        parts = []
        for contest in self._contests(len(self.classes_)):
            rows = contest[labels] != 0
            target = contest[labels[rows]] > 0
            if steered is None:
                nodes = blind_nodes(self.n_hidden, X.shape[1], rng)
            else:
                sides = np.array([~target, target]) * weight[rows]
                nodes = guided_nodes(self.n_hidden, X[rows], steered[rows], sides, rng)
            parts.append(self._train_one(nodes, X[rows], target, weight[rows]))

        hidden, hidden_bias, output, direct, bias = zip(*parts, strict=True)
        hidden_weights, direct_weights = (np.vstack(hidden) * scale).T, (np.array(direct) * scale).T
        return Network(
            hidden_weights,
            np.concatenate(hidden_bias) - centre @ hidden_weights,
            block_diag(*output).T,
            direct_weights,
            np.array(bias) - centre @ direct_weights,
        )

    def _train_one(
        self, nodes: Nodes, X: Floats, target: NDArray[np.bool_], weight: Floats
    ) -> tuple[Floats, Floats, Floats, Floats, float]:
        """The nodes kept (weights and biases), their output weights, the direct ones, the bias."""
        weights, biases = nodes
        links = X.T if self.direct_links else X.T[:0]
        basis = np.vstack([sigmoid(weights @ X.T + biases[:, None]), links, np.ones(len(X))])
        # Uncentred, every function would resemble the constant one, and none would be chosen.
        means = basis[:-1] @ weight / weight.sum()
        basis[:-1] -= means[:, None]
        basis[:-1][np.ptp(basis[:-1], axis=1) < 1e-9] = 0
        beta = sparse_bayes_logistic(basis.T, target, weight)
        kept = np.flatnonzero(beta[: len(weights)])
        direct = beta[len(weights) : -1] if self.direct_links else np.zeros(X.shape[1])
        return weights[kept], biases[kept], beta[kept], direct, beta[-1] - means @ beta[:-1]

    def _logits(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.network_.logits(validate_data(self, X, dtype=np.float64, reset=False))


class SBELMClassifier(BaseSBELM):
    __doc__ = f"""A sparse Bayesian extreme learning machine.

    With two classes it has one output, whose positive logit favours the second. With more, it has
    one for each class against all the others.

    {PARAMETERS}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SBELMClassifier(random_state=0).fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def _contests(self, n_classes: int) -> Floats:
        against_all = 2 * np.eye(n_classes) - 1
        return against_all[1:] if n_classes == 2 else against_all

    def predict_proba(self, X: ArrayLike) -> Floats:
        logits = self._logits(X)
        if logits.shape[1] == 1:
            logits = np.hstack([-logits, logits])
        return softmax(log_expit(logits), axis=1)
