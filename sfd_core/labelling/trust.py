"""How far each label trusts the broad models, chosen on held-out units."""

from dataclasses import replace

import numpy as np
from scipy.special import log_expit

from sfd_core.detectors.fitting import Fitted
from sfd_core.features.examples import NEVER_HELD_OUT, Examples
from sfd_core.labelling.labels import Blend, Label
from sfd_core.models.classifiers import BroadClassifier

_TRUSTS = 0, 0.25, 0.5, 0.75, 1
_WITH_A_LINE, _WITHOUT_A_LINE = 0.25, 0.5  # the trust that holds until held-out units object
_COST_OF_A_CHANGE = 2.0  # from 0 to 1, in the log-loss of all units: about one misjudged unit
_SELDOM = 0.4  # a label whose part shows in fewer of its units than this has no line


def fit_blend(
    examples: Examples, fitted: Fitted, classifier: BroadClassifier | None, broad: np.ndarray
) -> Blend:
    """`broad` has the classifier's scores for each example, with its fold held out."""
    own = fitted.detectors_of
    names = sorted({*examples.faults, *(name for name in own if own[name])})
    labels = [_label(name, examples, fitted) for name in names]
    recorded = tuple(map(names.index, examples.faults))
    for at, heard in zip(recorded, broad[:, 1:].T, strict=True):
        labels[at] = _with_trust(labels[at], heard, examples, fitted)
    return Blend(tuple(labels), classifier, recorded)


def _label(name: str, examples: Examples, fitted: Fitted) -> Label:
    rows, own = examples.having({name}), fitted.detectors_of[name]
    units = examples.units(rows)
    # One unit allows a probability of 0.93, and twenty allow 0.99.
    label = Label(name, own, units=units, surest=float(np.log(5 * units + 7.5)))
    shows = fitted.held_out.naming.log_odds[rows] > 0
    if not units or np.average(shows[:, own].any(axis=1), weights=examples.weight[rows]) >= _SELDOM:
        return label
    # Damage to any part would explain a rise, unless this fault itself has disturbed that part.
    of_labels = {at for each in fitted.detectors_of.values() for at in each}
    undisturbed = set(np.flatnonzero(~shows.any(axis=0)).tolist())
    return replace(label, other_causes=tuple(sorted((of_labels | undisturbed) - set(own))))


def _with_trust(label: Label, heard: np.ndarray, examples: Examples, fitted: Fitted) -> Label:
    """Each unit weighs the same, so many recordings of a few gearboxes change little."""
    sign = 2.0 * examples.having({label.name}) - 1
    weight = examples.weight * (examples.fold != NEVER_HELD_OUT)
    usual = _WITH_A_LINE if label.other_causes is None else _WITHOUT_A_LINE

    def loss(trial: Label) -> float:
        misjudged = -log_expit(sign * trial.log_odds(fitted.held_out, heard))
        return float(weight @ misjudged) + _COST_OF_A_CHANGE * abs(trial.trust - usual)

    return min((replace(label, trust=trust) for trust in _TRUSTS), key=loss)
