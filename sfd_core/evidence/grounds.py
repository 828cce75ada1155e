"""What a model went by when it named a fault, found a part damaged, or would not pass a unit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from sfd_core.decision.findings import risen_columns
from sfd_core.decision.verdict import Hold
from sfd_core.evidence.case import Case
from sfd_core.features.schema import INDICATORS
from sfd_core.labelling.labels import Label
from sfd_core.models.classifiers import BroadClassifier, FusedClassifier

UNKNOWN = "unknown"
_KINDS, _AMONG = 3, 12  # kinds of feature that are named, from among this many strongest features
_LEAST_EFFECT = 0.005  # on a score; less does not show in its two decimals


@dataclass(frozen=True)
class Ground:
    """A sentence about a fault or about "unknown", and where in window `at` it can be seen."""

    subject: str
    sentence: str
    at: int = 0
    part: str = ""
    column: int | None = None


def grounds(case: Case) -> list[Ground]:
    """A damaged part that no named fault speaks of is put under "unknown"."""
    diagnosis, model, found = case.diagnosis, case.model, list[Ground]()
    for label in (each for each in model.labeller.labels if each.name in diagnosis.faults):
        found += _of_label(case, label)
    shown = {each.part for each in found}
    for part in (each.part for each in diagnosis.findings if each.part not in shown):
        found.append(_of_detectors(case, UNKNOWN, model.inspector.parts.of_part(part)))
    causes = {each.cause for each in diagnosis.reasons}
    # A fixed limit can hold a unit whose spectrum is that of a healthy one.
    explained = found or causes & set(get_args(Hold)) == {"alarm"}
    if diagnosis.verdict == "unknown" and (not explained or "spectrum" in causes):
        found += _of_spectrum(case, UNKNOWN)
    return found


def _of_label(case: Case, label: Label) -> Iterator[Ground]:
    if label.detectors:
        yield _of_detectors(case, label.name, label.detectors)
    if (case.inspection.naming.log_odds[:, label.detectors] > 0).any():
        return
    match case.model.labeller.classifier if label.trust else None:
        case FusedClassifier() as classifier:
            yield from _by_effect(case, classifier, label.name)
        case BroadClassifier() as classifier:
            yield from _by_weight(case, classifier, label.name)
        case None if label.other_causes is not None:
            yield from _of_spectrum(case, label.name)


def _of_detectors(case: Case, subject: str, own: tuple[int, ...]) -> Ground:
    readings = case.inspection.naming
    log_odds = readings.log_odds[:, own]
    at, best = map(int, np.unravel_index(log_odds.argmax(), log_odds.shape))
    detector = case.model.inspector.parts.detectors[own[best]]
    state = "past its limit" if log_odds[at, best] > 0 else "which is within its limit"
    severities = {each.part: each.severity for each in case.diagnosis.findings}
    rise = severities.get(detector.part, readings.value[at, own[best]])
    sentence = f"{detector.name(case.schema)}: {rise:+z.1f} dB against healthy, {state}"
    column = None if detector.part else detector.middle_column
    return Ground(subject, sentence, at, detector.part, column)


def _by_weight(case: Case, scorer: BroadClassifier, fault: str) -> Iterator[Ground]:
    """The features that have risen and that weigh most for this fault."""
    place = sorted(set().union(*case.model.label_sets)).index(fault)
    at = int(scorer.score(case.features)[:, 1 + place].argmax())
    weights = scorer.presence.projection.weights[:, place].clip(min=0) if scorer.presence else 1
    # A line that kinematics gives to some part is that part's evidence, and not this label's.
    of_no_part = ~case.schema.is_kind(*INDICATORS)
    return _strongest(case, fault, at, case.sigmas[at] * weights * of_no_part)


def _by_effect(case: Case, scorer: FusedClassifier, fault: str) -> Iterator[Ground]:
    """The features without which the score falls most: each in turn gets its healthy value."""
    place = 1 + case.model.faults.index(fault)
    scores, width = scorer.score(case.features)[:, place], len(case.schema)
    at = int(scores.argmax())
    trials, usual = case.features[np.full(width, at)], 10 ** (case.levels[1:, at].mean(axis=0) / 10)
    trials = replace(trials, values=np.where(np.eye(width, dtype=bool), usual, trials.values))
    falls = scores[at] - scorer.score(trials)[:, place]
    if falls.max() < _LEAST_EFFECT:
        farthest = int(case.sigmas[at].argmax())
        yield Ground(fault, "no single band accounts for its score", at, column=farthest)
    for column in np.argsort(-falls)[:_KINDS].tolist():
        if falls[column] >= _LEAST_EFFECT:
            effect = f"; at the healthy value the score would be {falls[column]:.2f} lower"
            drawn = column if column == falls.argmax() else None
            yield Ground(fault, _change(case, at, column) + effect, at, column=drawn)


def _of_spectrum(case: Case, subject: str) -> Iterator[Ground]:
    """The bands that the verdict's reason names."""
    at, risen = risen_columns(case.model.inspector.spectrum, case.inspection, case.schema)
    return (Ground(subject, _change(case, at, column), at, column=column) for column in risen)


def _strongest(case: Case, subject: str, at: int, weights: np.ndarray) -> Iterator[Ground]:
    """The first feature of each kind."""
    firsts: dict[str, int] = {}
    for column in np.argsort(-weights)[:_AMONG].tolist():
        if weights[column] > 0:
            firsts.setdefault(case.schema[column].kind, column)
    for column in list(firsts.values())[:_KINDS]:
        yield Ground(subject, _change(case, at, column), at, column=column)


def _change(case: Case, at: int, column: int) -> str:
    feature, names = case.schema[column], case.model.extractor.spec.channel_names
    channel = "" if feature.channel is None else f" ({names[feature.channel]})"
    # The name of a point on an axis of orders is the middle of a band, and not a line's place.
    point = feature.point.replace("order ", "the band around order ", not feature.part)
    rise, value = case.rise[at, column], case.features.values[at, column]
    change = f"{rise:+z.0f} dB against healthy"
    if feature.kind == "entropy":
        change = f"{value:.2f}, where healthy units have {value / 10 ** (rise / 10):.2f}"
    return f"{feature.title}, {point}{channel}: {change}"
