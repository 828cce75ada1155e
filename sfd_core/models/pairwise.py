"""One SBELM for each pair of classes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfd_core.models.coupling import couple, fuse
from sfd_core.models.sbelm import BaseSBELM


class PairwiseSBELM(BaseSBELM):
    """One SBELM for each pair of classes."""

    def _contests(self, n_classes: int) -> NDArray:
        first, second = np.triu_indices(n_classes, 1)
        return np.eye(n_classes)[first] - np.eye(n_classes)[second]

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        return couple(self._logits(X))

    def fused_scores(self, X: ArrayLike) -> NDArray[np.float64]:
        """The papers' score of each class (2023, eq. 19)."""
        return fuse(self._logits(X), self.class_counts_)
