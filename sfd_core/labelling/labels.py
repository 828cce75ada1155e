"""A probability for each label: from its part's evidence and the broad models, or the papers'."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sfd_core.detectors.inspector import Inspection
from sfd_core.detectors.readings import over_windows, worst_mean
from sfd_core.models.classifiers import BroadClassifier, FusedClassifier
from sfd_core.storage.codec import stored

_SURE = 12.0  # log-odds, at which any one kind of evidence is cut off
_ABNORMAL = 4.0  # the most log-odds that an abnormal spectrum gives a label, or a usual one takes


@stored("label")
@dataclass(frozen=True)
class Label:
    """How one fault is recognised. Detectors are given by their places in the inspector."""

    name: str
    detectors: tuple[int, ...] = ()
    """Those of its part."""
    other_causes: tuple[int, ...] | None = None
    """Set if it shows no line. An abnormal spectrum then speaks for it, unless one of these
    detectors finds the cause."""
    trust: float = 0.0
    """The weight of the broad models' log-odds. The rest goes to its own evidence."""
    units: int = 0
    """How many units with this label were seen, if that is known."""
    surest: float = np.inf
    """The log-odds that it never exceeds, since few units prove little."""

    def evidence(self, inspection: Inspection) -> np.ndarray:
        """(windows,) in log-odds."""
        found = inspection.naming.log_odds.clip(-_SURE, _SURE)
        own = found[:, self.detectors].max(axis=1, initial=-_SURE)
        if self.other_causes is None:
            return own
        abnormal = inspection.spectrum.log_odds[:, 0].clip(-_ABNORMAL, _ABNORMAL)
        unexplained = -found[:, self.other_causes].max(axis=1, initial=-_SURE)
        return np.maximum(own, np.minimum(abnormal, unexplained))

    def log_odds(self, inspection: Inspection, broad: np.ndarray) -> np.ndarray:
        """(windows,) given the broad models' probabilities for it."""
        heard = logit(broad).clip(-_SURE, _SURE)
        return (1 - self.trust) * self.evidence(inspection) + self.trust * heard

    def probability(self, log_odds: float) -> float:
        if log_odds > 0 and self.surest < np.inf:
            log_odds = self.surest * np.tanh(log_odds / self.surest)
        return float(expit(log_odds))


class Opinion(NamedTuple):
    scores: np.ndarray
    """Of the whole recording: for "normal", and then for each label."""
    shows: np.ndarray
    """(windows, labels): in which windows each label shows."""


@stored("blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """The labels of `auto`. `recorded` gives the places of those that `classifier` knows."""

    labels: tuple[Label, ...]
    classifier: BroadClassifier | None = None
    recorded: tuple[int, ...] = ()

    def opinion(
        self, inspection: Inspection, share: float, broad: np.ndarray | None = None
    ) -> Opinion:
        """For a held-out example, `broad` has the scores of a classifier that has not seen it."""
        heard = np.zeros((len(self.labels), len(inspection.features)))
        if self.classifier:
            broad = self.classifier.score(inspection.features) if broad is None else broad
            heard[self.recorded, :] = broad[:, 1:].T
        log_odds = np.zeros(heard.shape[::-1])
        for at, label in enumerate(self.labels):
            log_odds[:, at] = label.log_odds(inspection, heard[at])
        overall = zip(self.labels, over_windows(log_odds, share), strict=True)
        faults = np.array([label.probability(odds) for label, odds in overall])
        return Opinion(np.r_[(1 - faults).prod(), faults], log_odds > 0)


@stored("fusion")
@dataclass(frozen=True, eq=False)
class Fusion:
    """The labels of the papers' presets: fused scores, averaged over the windows."""

    labels: tuple[Label, ...]
    classifier: FusedClassifier

    def opinion(self, inspection: Inspection, share: float) -> Opinion:
        scores = self.classifier.score(inspection.features)
        overall = np.r_[-worst_mean(-scores[:, 0], share), worst_mean(scores[:, 1:], share)]
        return Opinion(overall, np.ones_like(scores[:, 1:], bool))
