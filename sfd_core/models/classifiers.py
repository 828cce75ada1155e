"""Trained models as plain arrays: from a window's features to a score for each label.

The labels are "normal" and then the faults. `members` is (label sets, faults), and label set 0
is the healthy one.
"""

from dataclasses import dataclass

import numpy as np

from sfd_core.features.schema import Features
from sfd_core.models.combinations import Combinations
from sfd_core.models.sbelm.coupling import fuse
from sfd_core.models.sbelm.network import Network
from sfd_core.models.scaling import Scaling
from sfd_core.storage.codec import stored


def label_scores(class_scores: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Give each label its best class's score: a threshold then yields the classes' union."""
    labels = np.column_stack([~members.any(axis=1), members])
    return np.column_stack([class_scores[:, holds].max(axis=1) for holds in labels.T])


@stored("fused")
@dataclass(frozen=True, eq=False)
class FusedClassifier:
    """The papers' model: one SBELM a pair of classes, fused by sample counts."""

    pairwise: Network
    class_counts: np.ndarray
    members: np.ndarray

    def score(self, features: Features) -> np.ndarray:
        fused = fuse(self.pairwise.logits(features.values), self.class_counts)
        return label_scores(fused, self.members)

    @property
    def nodes(self) -> list[tuple[int, int]]:
        return [(kept, 0) for kept in self.pairwise.nodes_kept]


@stored("projection")
@dataclass(frozen=True, eq=False)
class Projection:
    """Hundreds of standardised features condensed to one linear score a label or class."""

    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, standardised: np.ndarray) -> np.ndarray:
        return standardised @ self.weights + self.bias


@stored("ensemble")
@dataclass(frozen=True, eq=False)
class Ensemble:
    """A projection, and the SBELMs that turn its scores into log-odds."""

    projection: Projection
    networks: tuple[Network, ...]

    def logits(self, standardised: np.ndarray) -> np.ndarray:
        scores = self.projection(standardised)
        return np.hstack([network.logits(scores) for network in self.networks])


@stored("broad")
@dataclass(frozen=True, eq=False)
class BroadClassifier:
    """An SBELM for each fault, which reaches unseen combinations, and one for each pair of sets."""

    scaling: Scaling
    combinations: Combinations
    pairwise: Ensemble | None
    presence: Ensemble | None

    def score(self, features: Features) -> np.ndarray:
        standardised = self.scaling.standardise(features)
        return self.combinations.probabilities(
            self.pairwise.logits(standardised) if self.pairwise else None,
            self.presence.logits(standardised) if self.presence else None,
        )

    @property
    def nodes(self) -> list[tuple[int, int]]:
        """The nodes kept and the direct links offered: by pair of sets, and then by fault."""
        ensembles = (each for each in (self.pairwise, self.presence) if each)
        return [
            (kept, len(ensemble.projection.bias))
            for ensemble in ensembles
            for network in ensemble.networks
            for kept in network.nodes_kept
        ]
