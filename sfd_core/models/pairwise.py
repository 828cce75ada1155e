"""One SBELM for each pair of classes."""

from numpy.typing import ArrayLike

from sfd_core.models.coupling import couple, fuse, pair_members
from sfd_core.models.hidden import Floats
from sfd_core.models.sbelm import BaseSBELM


class PairwiseSBELM(BaseSBELM):
    """One SBELM for each pair of classes; see `BaseSBELM` for its parameters.

    The outputs of `network_` are in the order of `itertools.combinations(classes_, 2)`, and a
    positive logit favours the first of the pair.
    """

    def _contests(self, n_classes: int) -> Floats:
        first, second = pair_members(n_classes * (n_classes - 1) // 2)
        return first - second

    def predict_proba(self, X: ArrayLike) -> Floats:
        return couple(self._logits(X))

    def fused_scores(self, X: ArrayLike) -> Floats:
        """The papers' score (n, classes) of each class, to which they apply their threshold."""
        return fuse(self._logits(X), self.class_counts_)
