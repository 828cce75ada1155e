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
class FusedScorer:
    """The papers' model: one SBELM a pair of classes, fused by sample counts."""

    pairwise: Network
    class_counts: np.ndarray
    members: np.ndarray

    def score(self, features: Features) -> np.ndarray:
        fused = fuse(self.pairwise.logits(features.values), self.class_counts)
        return label_scores(fused, self.members)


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

    @property
    def nodes_kept(self) -> np.ndarray:
        return np.concatenate([network.nodes_kept for network in self.networks])


@stored("calibrated")
@dataclass(frozen=True, eq=False)
class CalibratedScorer:
    """Presence heads, which reach unseen combinations, and pairwise models of the seen ones."""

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


@stored("held out")
@dataclass(frozen=True, eq=False)
class HeldOut:
    """Scores (rows, labels) of training rows, each from models that never saw its fold."""

    scores: np.ndarray
    present: np.ndarray
    recording: np.ndarray
    """The training recording that each row is a window of, or -1 for a synthetic unit."""
