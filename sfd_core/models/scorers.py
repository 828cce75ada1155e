"""Trained models as plain arrays: from a window's features to a score for each label.

The labels are "normal" and then the faults. `members` is (label sets, faults), and label set 0
is the healthy one.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from sfd_core.features.schema import Features
from sfd_core.models.combinations import Combinations
from sfd_core.models.sbelm.coupling import fuse
from sfd_core.models.sbelm.network import Network
from sfd_core.models.scaling import Scaling
from sfd_core.storage.codec import stored


def worst_mean(values: np.ndarray, share: float) -> np.ndarray:
    """The mean of the highest `share` of the rows."""
    count = math.ceil(share * len(values))
    return np.sort(values, axis=0)[-count:].sum(axis=0) / count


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
        return self.probabilities(self.scaling.standardise(features))

    def probabilities(self, standardised: np.ndarray) -> np.ndarray:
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
    abnormal: np.ndarray | None = None
    """Whether each row would fail even if no fault were named."""
    unit: np.ndarray | None = None
    """A number for each row's physical unit."""

    @property
    def truth(self) -> np.ndarray:
        """(rows, labels), with "normal" first."""
        return np.column_stack([~self.present.any(axis=1), self.present])

    def by_recording(self, worst_share: float) -> Self:
        """With the windows of each recording merged into one row."""
        starts = np.flatnonzero((np.diff(self.recording, prepend=-2) != 0) | (self.recording < 0))

        def merged(values: np.ndarray) -> np.ndarray:
            return np.array(
                [worst_mean(each, worst_share) for each in np.split(values, starts[1:])]
            )

        abnormal = None if self.abnormal is None else merged(self.abnormal) >= 0.5
        unit = None if self.unit is None else self.unit[starts]
        first = self.present[starts], self.recording[starts]
        return type(self)(merged(self.scores), *first, abnormal, unit)
