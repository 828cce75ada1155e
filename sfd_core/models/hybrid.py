"""The scorer of `auto`: each label by its part's indicators, and by broad features where needed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sfd_core.features.schema import Features
from sfd_core.models.anomaly import Anomaly
from sfd_core.models.inspection import Inspection, Inspector
from sfd_core.models.recognition import Recogniser
from sfd_core.models.reference import Departure
from sfd_core.models.scorers import CalibratedScorer
from sfd_core.storage.codec import stored

SURE = 12.0  # log-odds, at which any one kind of evidence is cut off
_ODDS_A_UNIT = 5.0  # one unit allows a probability of 0.93, and twenty allow 0.99
_RECOGNISED = 9.0  # log-odds for a recognised unit's own faults, and against all others
LOG_ODDS_A_LIMIT = 10.0  # of being abnormal, for a deviation of one whole limit more
_ABNORMAL = 4.0  # the most log-odds that being abnormal gives a label
_LEAD = 4.0  # times the log-odds by which one label of a part leads the others
_VETO_MARGIN = 3.0  # log-odds by which the broad features may outbid a part that always shows


@stored("head")
@dataclass(frozen=True)
class Head:
    """How one label is decided. Detectors are given by their places in the inspector."""

    label: str
    detectors: tuple[int, ...] = ()
    explainers: tuple[int, ...] | None = None
    """For a label that shows no line: it is named for what is abnormal and none of these finds."""
    broad_share: float = 0.0
    """The weight of the broad features' log-odds; the rest goes to the above."""
    veto: bool = False
    """Whether it goes unnamed while its part looks healthy or, without one, an explainer fires."""
    units: int = 0
    """How many units with this label were seen."""
    broad_limit: float = SURE
    """The most log-odds that the broad features may claim."""
    maskers: tuple[int, ...] = ()
    """While one of these finds damage, its part may be hidden, and the broad features suffice."""


class Signs(NamedTuple):
    """What the heads go by; each has one row a window."""

    departure: Departure
    inspection: Inspection
    deviation: np.ndarray
    broad: np.ndarray
    """(windows, labels) probabilities from the broad features; 0 for a label never recorded."""
    recognised: np.ndarray
    """(windows, labels) from -1 to 1: whether a recognised unit has the label."""


@stored("hybrid")
@dataclass(frozen=True, eq=False)
class HybridScorer:
    inspector: Inspector
    anomaly: Anomaly
    heads: tuple[Head, ...]
    broad: CalibratedScorer | None = None
    recogniser: Recogniser | None = None
    trusts_broad: bool = False
    """Whether the broad models stand in for a recogniser, as the parts tell too little."""

    def signs(self, features: Features) -> Signs:
        departure = self.inspector.reference.compare(features)
        broad, recognised = np.zeros((2, len(features), len(self.heads)))
        if self.broad:
            taught = [head.units > 0 for head in self.heads]
            standardised = self.broad.scaling.standardise(features)
            broad[:, taught] = self.broad.probabilities(standardised)[:, 1:]
            if self.recogniser:
                recognised[:, taught] = self.votes(self.recogniser(standardised))
        inspection, deviation = self.inspector.inspect(departure), self.anomaly.deviation(departure)
        return Signs(departure, inspection, deviation, broad, recognised)

    def score(self, features: Features) -> np.ndarray:
        return self.probabilities(self.signs(features))

    def votes(self, recognised_sets: np.ndarray) -> np.ndarray:
        assert self.broad
        members = self.broad.combinations.members[: recognised_sets.shape[1]]
        return recognised_sets @ (2.0 * members - 1)

    def log_odds(self, signs: Signs) -> np.ndarray:
        """(windows, labels)"""
        columns = [head_log_odds(at, self.heads, signs) for at in range(len(self.heads))]
        blended = np.reshape(columns, (len(columns), len(signs.deviation))).T
        taught = np.array([head.units > 0 for head in self.heads]) * self.trusts_broad
        stand_in = taught * (2 * signs.broad - 1)
        blended = np.where(taught, blended.clip(min=-_ABNORMAL), blended)
        return blended + _RECOGNISED * (signs.recognised + stand_in)

    def probabilities(self, signs: Signs) -> np.ndarray:
        """(windows, 1 + labels), with "normal" first."""
        faults = self.tempered(self.log_odds(signs))
        return np.column_stack([(1 - faults).prod(axis=1), faults])

    def tempered(self, log_odds: np.ndarray) -> np.ndarray:
        """Probabilities that are no surer of a fault than its number of units allows."""
        surest = np.log(_ODDS_A_UNIT * (np.array([head.units for head in self.heads]) + 1.5))
        return expit(np.where(log_odds > 0, surest * np.tanh(log_odds / surest), log_odds))


def head_log_odds(at: int, heads: tuple[Head, ...], signs: Signs) -> np.ndarray:
    head, found = heads[at], signs.inspection.log_odds
    own = np.minimum(found.take(head.detectors, axis=1).max(axis=1, initial=-SURE), SURE)
    broad = np.minimum(np.maximum(logit(signs.broad[:, at]), -head.broad_limit), head.broad_limit)
    if head.explainers is None:
        blend = (1 - head.broad_share) * own + head.broad_share * broad
        if head.maskers:
            masked = found.take(head.maskers, axis=1).max(axis=1) > 0
            blend = np.where(masked, np.maximum(blend, broad - 1), blend)
        rivals = [h is not head and bool({*h.detectors} & {*head.detectors}) for h in heads]
        if any(rivals):  # where their part is surely damaged, the likeliest of its labels is named
            lead = np.log(
                (signs.broad[:, at] + 1e-12) / (signs.broad[:, rivals].sum(axis=1) + 1e-12)
            )
            blend = np.maximum(blend, np.minimum(own - _VETO_MARGIN, _LEAD * (lead - 1)))
        return np.minimum(blend, own + _VETO_MARGIN) if head.veto else blend
    # Of several labels that show no line, only the one that the broad features prefer is named.
    without_lines = signs.broad[:, [other.explainers is not None for other in heads]]
    preferred = signs.broad[:, at] >= without_lines.max(axis=1)
    abnormal = (LOG_ODDS_A_LIMIT * (signs.deviation - 1)).clip(-SURE, _ABNORMAL)
    unexplained = -found[:, head.explainers].max(axis=1, initial=-SURE)
    blend = (1 - head.broad_share) * np.where(
        preferred, abnormal, -_ABNORMAL
    ) + head.broad_share * broad
    return np.maximum(own, np.minimum(blend, unexplained) if head.veto else blend)
