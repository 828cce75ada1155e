"""From a recording's features to its verdict: first the guards, then the model."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from sfd_core.decision.findings import damaged_parts, overall_rise, risen_bands, severity
from sfd_core.decision.guards import Comparison
from sfd_core.decision.levels import limits_exceeded, overall_levels
from sfd_core.decision.scope import LEVEL_MARGIN
from sfd_core.decision.verdict import Diagnosis, Finding, decide
from sfd_core.decision.windows import clearest_window, lasting_or_passing, over_windows, when
from sfd_core.errors import RecordingError
from sfd_core.features.interference import mains_at
from sfd_core.features.schema import Features
from sfd_core.models.hybrid import LOG_ODDS_A_LIMIT, SURE, HybridScorer, Signs

if TYPE_CHECKING:
    from sfd_core.diagnoser import Diagnoser

_NEW_SPEED = 0.1  # a speed between the trained ones is as unsure as one this far beyond them
_LOUDEST = 100.0  # times the loudest training recording; no damage does that, a wrong unit does


def judge(model: Diagnoser, features: Features) -> Diagnosis:
    """Raises RecordingError if the recording cannot be judged."""
    remarks, spec = [model.scope.check(features)], model.extractor.spec
    found, comparison = _weigh(model, features)
    if model.settings.calibrated:
        found = _guarded(model, found, comparison)
    remarks += [_or_hum(model, each.part, features) for each in found.findings]
    if (used := model.extractor.drivetrain.stages) != spec.setup.drivetrain.stages[: len(used)]:
        remarks.append("an earlier sfd guessed this model's gears, perhaps wrongly: retrain it")
    levels = overall_levels(features, spec)
    for alarm, sentence in limits_exceeded(levels, spec):
        if alarm and found.verdict == "pass":
            found = replace(found, verdict="unknown", reason=sentence)
        else:
            remarks.append(sentence)
    return replace(
        found,
        reason="; ".join(filter(None, [found.reason, *remarks])),
        rpm=round(features.typical_rpm, 1) if features.typical_rpm > 0 else None,
        speed_source=features.speed_source,
        levels=levels,
    )


def _guarded(model: Diagnoser, found: Diagnosis, comparison: Comparison) -> Diagnosis:
    """A pass needs evidence that this machine ran, and was measured, as it did in training."""
    comparison.require_a_machine()
    comparison.require_cables_in_order(model.scope.floors)
    if comparison.gains[1].any():
        found = _at_another_level(model, comparison, found)
    if found.verdict == "pass":
        comparison.require_its_usual_work()
    return found


def _at_another_level(model: Diagnoser, comparison: Comparison, found: Diagnosis) -> Diagnosis:
    """A channel has changed in every band. A wrong gain keeps its shape, and damage does not."""
    (median, shared), factors = comparison.gains, model.scope.level_factors(comparison.features)
    corrected, _ = _weigh(model, comparison.with_gain_undone(np.where(shared, median, 0)))
    absurd = ((factors < 1 / LEVEL_MARGIN) | (factors > _LOUDEST)).any()
    only_the_level = corrected.verdict == "pass" and (
        comparison.keeps_its_shape or shared.min() < 0
    )
    if absurd or only_the_level or found.verdict == "pass":
        raise RecordingError(
            f"{comparison.gain_change}: check the sensor, its gain and the unit (signal_unit in "
            "dataset.toml)"
        )
    if corrected.verdict == "pass":
        reason = f"{comparison.gain_change}: it is damaged, or the sensor's gain has changed"
        return replace(corrected, verdict="unknown", reason=reason, severity=found.severity)
    if (factors > LEVEL_MARGIN).any():  # the model has never heard anything so loud
        return replace(corrected, severity=found.severity)
    return found


def _weigh(model: Diagnoser, features: Features) -> tuple[Diagnosis, Comparison]:
    """What the model makes of a recording, and what the guards need to check that."""
    if isinstance(model.scorer, HybridScorer):
        return _by_parts(model, model.scorer, features)
    assert model.baseline
    scores, share = model.scorer.score(features), model.settings.worst_share
    overall, log_odds = over_windows(scores, share), np.zeros_like(scores[:, 1:])
    normal, faults = overall[0], overall[1:]
    if model.settings.calibrated:  # the papers' scores are no probabilities
        log_odds = logit(scores[:, 1:].clip(expit(-SURE), expit(SURE)))
        passing, thresholds = expit(clearest_window(log_odds)), model.tuned.values[1:]
        faults = np.where((faults < thresholds) & (passing >= thresholds), passing, faults)
    deviations = model.baseline.deviation(features)
    deviation, objections = _overall(deviations, share), []
    if deviation > model.tuned.deviation_limit:
        moments = _when(model, deviations > 1, features)
        objections.append(f"its spectra lie outside the healthy range{moments}")
    found = _decide(model, features, normal, faults, log_odds, objections)
    band, beyond = model.baseline.healthy_band(features), model.scope.beyond(features.typical_rpm)
    return replace(found, deviation=deviation), Comparison(features, *band, model.extractor, beyond)


def _by_parts(
    model: Diagnoser, scorer: HybridScorer, features: Features
) -> tuple[Diagnosis, Comparison]:
    schema, share = model.extractor.schema, model.settings.worst_share
    signs = scorer.signs(features)
    log_odds = scorer.log_odds(signs)
    faults = scorer.tempered(lasting_or_passing(log_odds, share))
    named, level = faults >= model.tuned.values[1:], overall_rise(signs, schema)
    findings = damaged_parts(scorer, signs, named, model.extractor.drivetrain, level)
    deviation = _overall(signs.deviation, share)
    objections = [] if named.any() else _objections(model, signs, features, findings, deviation)
    found = replace(
        _decide(model, features, (1 - faults).prod(), faults, log_odds, objections),
        deviation=deviation,
        findings=findings,
        severity=severity(scorer, signs, findings, level, schema),
    )
    reference, departure = scorer.inspector.reference, signs.departure
    band = departure.expected, reference.spread[None]
    beyond = float((departure.beyond + _NEW_SPEED * departure.new).mean())
    shortfalls = reference.loudness.shortfalls(departure.above_speed)
    return found, Comparison(features, *band, model.extractor, beyond, shortfalls)


def _objections(
    model: Diagnoser, signs: Signs, features: Features, findings: list[Finding], deviation: float
) -> list[str]:
    """Why a unit in which no fault is named cannot pass."""
    assert isinstance(model.scorer, HybridScorer)
    moments = _when(model, signs.inspection.log_odds.max(axis=1, initial=0) > 0, features)
    objections = [f"{each.part} is {each.severity:.0f} dB up{moments}" for each in findings]
    if deviation > 1:
        bands = risen_bands(model.scorer, signs, features, model.extractor.schema)
        objections.append(bands + _when(model, signs.deviation > 1, features))
    return objections


def _decide(
    model: Diagnoser,
    features: Features,
    normal: float | np.ndarray,
    faults: np.ndarray,
    log_odds: np.ndarray,
    objections: list[str],
) -> Diagnosis:
    if normal < model.tuned.values[0]:
        objections = objections or ["it lies between several faults"]
    probabilities = dict(zip(model.faults, faults.tolist(), strict=True))
    times = {
        f: _when(model, own > 0, features) for f, own in zip(model.faults, log_odds.T, strict=True)
    }
    return decide(probabilities, model.thresholds, objections, times)


def _overall(deviations: np.ndarray, share: float) -> float:
    log_odds = lasting_or_passing((deviations - 1) * LOG_ODDS_A_LIMIT, share)
    return 1 + float(log_odds) / LOG_ODDS_A_LIMIT


def _when(model: Diagnoser, shows: np.ndarray, features: Features) -> str:
    return when(shows, features, model.extractor.window / model.extractor.spec.sample_rate)


def _or_hum(model: Diagnoser, name: str, features: Features) -> str:
    """Hum that falls on a part's line stays in the signal, or the fault would go with it."""
    extractor = model.extractor
    part, seconds = extractor.drivetrain.parts[name], extractor.window / extractor.spec.sample_rate
    if part.is_a_line and (mains := mains_at(part.order * features.typical_rpm / 60, seconds)):
        return f"{name} may be {mains} Hz mains hum instead: measure again at another speed"
    return ""
