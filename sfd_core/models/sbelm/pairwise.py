"""One SBELM for each pair of classes."""

from numpy.typing import ArrayLike

from sfd_core.models.sbelm.classifier import PARAMETERS, BaseSBELM
from sfd_core.models.sbelm.coupling import couple, fuse, pair_members
from sfd_core.models.sbelm.hidden import Floats


class PairwiseSBELM(BaseSBELM):
    __doc__ = f"""One sparse Bayesian extreme learning machine for each pair of classes.

    The outputs of `network_` are in the order of `itertools.combinations(classes_, 2)`, and a
    positive logit favours the first of the pair.

    {PARAMETERS}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> PairwiseSBELM(random_state=0).fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def _contests(self, n_classes: int) -> Floats:
        first, second = pair_members(n_classes * (n_classes - 1) // 2)
        return first - second

    def predict_proba(self, X: ArrayLike) -> Floats:
        return couple(self._logits(X))

    def fused_scores(self, X: ArrayLike) -> Floats:
        """The papers' score (n, classes) of each class, to which they apply their threshold."""
        return fuse(self._logits(X), self.class_counts_)
