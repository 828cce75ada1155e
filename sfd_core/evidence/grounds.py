"""What a model went by when it named a fault, found a part damaged, or would not pass a unit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sfd_core.evidence.case import Case
from sfd_core.features.schema import INDICATORS
from sfd_core.models.hybrid import Head, HybridScorer
from sfd_core.models.scorers import CalibratedScorer, FusedScorer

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
    diagnosis, scorer, found = case.diagnosis, case.model.scorer, list[Ground]()
    for fault in diagnosis.faults:
        if isinstance(scorer, HybridScorer):
            found += _of_head(case, scorer, scorer.heads[case.model.faults.index(fault)])
        elif isinstance(scorer, FusedScorer):
            found += _by_effect(case, scorer, fault)
        else:
            found += _by_weight(case, scorer, fault)
    if isinstance(scorer, HybridScorer):
        detectors, shown = scorer.inspector.detectors, {each.part for each in found}
        for part in (each.part for each in diagnosis.findings if each.part not in shown):
            own = [place for place, detector in enumerate(detectors) if detector.part == part]
            found.append(_of_detectors(case, scorer, UNKNOWN, own))
    if diagnosis.verdict == "unknown" and (not found or (diagnosis.deviation or 0) > 1):
        found += _of_deviation(case, UNKNOWN)
    return found


def _of_head(case: Case, scorer: HybridScorer, head: Head) -> Iterator[Ground]:
    signs, label = case.signs, head.label
    shows = (signs.inspection.log_odds[:, head.detectors] > 0).any()
    if head.detectors:
        yield _of_detectors(case, scorer, label, list(head.detectors))
    if signs.recognised[:, scorer.heads.index(head)].max() > 0.5:
        floor = case.schema.columns("noise floor")
        column = None if shows else int(floor[case.sigmas[case.worst, floor].argmax()])
        sentence = "its noise floor matches training recordings that have this label"
        yield Ground(label, sentence, case.worst, column=column)
        return
    if shows:
        return
    if scorer.broad and head.broad_share:
        # A line that kinematics gives to some part is that part's evidence, and not this label's.
        of_no_part = np.ones(len(case.schema))
        of_no_part[case.schema.columns(*INDICATORS)] = 0
        yield from _by_weight(case, scorer.broad, label, of_no_part)
    elif head.explainers is not None or not head.detectors:
        yield from _of_deviation(case, label)


def _of_detectors(case: Case, scorer: HybridScorer, subject: str, own: list[int]) -> Ground:
    decibels, log_odds = (each[:, own] for each in case.signs.inspection)
    at, best = map(int, np.unravel_index(log_odds.argmax(), log_odds.shape))
    detector = scorer.inspector.detectors[own[best]]
    state = "past its limit" if log_odds[at, best] > 0 else "which is within its limit"
    severities = {each.part: each.severity for each in case.diagnosis.findings}
    rise = (
        f"{severities.get(detector.part) or decibels[at, best]:+z.1f} dB against healthy, {state}"
    )
    if detector.part:
        return Ground(subject, f"{detector.part}: {rise}", at, detector.part)
    column = int(detector.strongest[len(detector.strongest) // 2])
    sentence = f"impacts near {case.schema[column].point}: {rise}"
    return Ground(subject, sentence, at, column=column)


def _by_weight(
    case: Case, scorer: CalibratedScorer, fault: str, among: np.ndarray | int = 1
) -> Iterator[Ground]:
    """The features that have risen and that weigh most for this fault."""
    place = sorted(set().union(*case.model.label_sets)).index(fault)
    at = int(scorer.score(case.features)[:, 1 + place].argmax())
    weights = scorer.presence.projection.weights[:, place].clip(min=0) if scorer.presence else 1
    return _strongest(case, fault, at, case.sigmas[at] * weights * among)


def _by_effect(case: Case, scorer: FusedScorer, fault: str) -> Iterator[Ground]:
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


def _of_deviation(case: Case, subject: str) -> Iterator[Ground]:
    """What lies farthest from healthy, among the features that `deviation` watches."""
    scorer, weights = case.model.scorer, np.zeros(len(case.schema))
    if isinstance(scorer, HybridScorer):
        anomaly, at = scorer.anomaly, int(case.signs.deviation.argmax())
        sigmas = anomaly.sigmas(case.signs.departure)
        weights[anomaly.columns] = sigmas[at]
        # A loud unit is judged with its gain undone, which can put other bands in the reason.
        reason = case.diagnosis.reason
        if any(named := [f"{each.title}, {each.point}," in reason for each in case.schema]):
            weights = np.where(named, weights - weights.min() + 1, 0)
    else:
        assert case.model.baseline
        at, is_power = (
            int(case.model.baseline.deviation(case.features).argmax()),
            case.schema.is_power,
        )
        weights = case.sigmas[at] * (is_power if is_power.any() else 1)
    return _strongest(case, subject, at, weights)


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
