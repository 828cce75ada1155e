"""From a recording's features to its verdict: first the guards, then the model."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from sfd_core.decision.findings import damaged_parts, overall_rise, risen_bands, severity
from sfd_core.decision.guards import Comparison
from sfd_core.decision.levels import limits_exceeded, overall_levels
from sfd_core.decision.scope import LEVEL_MARGIN
from sfd_core.decision.verdict import Diagnosis, decide
from sfd_core.decision.windows import clearest_window, lasting_or_passing, when
from sfd_core.errors import RecordingError
from sfd_core.features.schema import Features
from sfd_core.models.hybrid import LOG_ODDS_A_LIMIT, SURE, HybridScorer
from sfd_core.models.scorers import worst_mean

if TYPE_CHECKING:
    from sfd_core.diagnoser import Diagnoser

_NEW_SPEED = 0.1  # a speed between the trained ones is as unsure as one this far beyond them
_LOUDEST = 100.0  # times the loudest training recording; no damage does that, a wrong unit does


def judge(model: "Diagnoser", features: Features) -> Diagnosis:
    """Raises RecordingError if the recording cannot be judged."""
    remarks, spec = [model.scope.check(features)], model.extractor.spec
    found = _guarded(model, features) if model.settings.calibrated else _weigh(model, features)
    levels = overall_levels(features, model.extractor.schema, spec)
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


def _guarded(model: "Diagnoser", features: Features) -> Diagnosis:
    """A pass needs evidence that this machine ran, and was measured, as it did in training."""
    comparison = Comparison(features, *model.healthy_band(features), model.extractor)
    comparison.require_a_machine()
    comparison.require_cables_in_order(model.scope.floors)
    found = _weigh(model, features)
    if comparison.gains[1].any():
        found = _at_another_level(model, comparison, found)
    if found.verdict == "pass":
        beyond, shortfall = model.scope.beyond(features.typical_rpm), -np.inf
        if isinstance(model.scorer, HybridScorer):
            reference = model.scorer.inspector.reference
            new, farther = (each.mean() for each in reference.novelty(features))
            beyond, shortfall = farther + _NEW_SPEED * new, reference.shortfall(features)
        comparison.require_its_usual_work(beyond, shortfall)
    return found


def _at_another_level(model: "Diagnoser", comparison: Comparison, found: Diagnosis) -> Diagnosis:
    """A channel has changed in every band. A wrong gain keeps its shape, and damage does not."""
    (median, shared), factors = comparison.gains, model.scope.level_factors(comparison.features)
    corrected = _weigh(model, comparison.with_gain_undone(np.where(shared, median, 0)))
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


def _weigh(model: "Diagnoser", features: Features) -> Diagnosis:
    if isinstance(model.scorer, HybridScorer):
        return _by_parts(model, model.scorer, features)
    assert model.baseline
    scores, share = model.scorer.score(features), model.settings.worst_share
    faults, log_odds = worst_mean(scores[:, 1:], share), np.zeros_like(scores[:, 1:])
    if model.settings.calibrated:  # the papers' scores are no probabilities
        log_odds = logit(scores[:, 1:].clip(expit(-SURE), expit(SURE)))
        passing, thresholds = expit(clearest_window(log_odds)), model.tuned.values[1:]
        faults = np.where((faults < thresholds) & (passing >= thresholds), passing, faults)
    deviations = model.baseline.deviation(features)
    deviation, objections = _overall(deviations, share), []
    if deviation > model.tuned.deviation_limit:
        moments = _when(model, deviations > 1, features)
        objections.append(f"its spectra lie outside the healthy range{moments}")
    normal = -worst_mean(-scores[:, 0], share)
    return replace(
        _decide(model, features, normal, faults, log_odds, objections), deviation=deviation
    )


def _by_parts(model: "Diagnoser", scorer: HybridScorer, features: Features) -> Diagnosis:
    schema, share, signs = (
        model.extractor.schema,
        model.settings.worst_share,
        scorer.signs(features),
    )
    log_odds = scorer.log_odds(signs)
    faults = scorer.tempered(lasting_or_passing(log_odds, share))
    named, level = faults >= model.tuned.values[1:], overall_rise(scorer, signs, features, schema)
    findings = damaged_parts(scorer, signs, named, model.extractor.drivetrain, level)
    moments = _when(model, signs.inspection.log_odds.max(axis=1, initial=0) > 0, features)
    objections = [f"{each.part} is {each.severity:.0f} dB up{moments}" for each in findings]
    if (deviation := _overall(signs.deviation, share)) > 1:
        moments = _when(model, signs.deviation > 1, features)
        objections.append(risen_bands(scorer, signs, features, schema) + moments)
    return replace(
        _decide(model, features, (1 - faults).prod(), faults, log_odds, objections),
        deviation=deviation,
        findings=findings,
        severity=severity(scorer, signs, findings, level, schema),
    )


def _decide(
    model: "Diagnoser",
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


def _when(model: "Diagnoser", shows: np.ndarray, features: Features) -> str:
    return when(shows, features, model.extractor.window / model.extractor.spec.sample_rate)
