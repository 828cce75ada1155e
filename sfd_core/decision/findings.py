"""Which parts of a recording are damaged, how badly, and what else has risen."""

from itertools import compress

import numpy as np

from sfd_core.decision.verdict import Finding
from sfd_core.decision.windows import lasting_or_passing
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.schema import Features, Schema
from sfd_core.models.hybrid import HybridScorer, Signs
from sfd_core.models.inspection import WITHOUT_A_LABEL

_BANDS_NAMED = 3
_AT_THE_LIMIT = 2.0  # dB that a part counts just below its limit
_CLEARLY_LOUDER = 3.0  # dB


def damaged_parts(
    scorer: HybridScorer, signs: Signs, named: np.ndarray, drivetrain: Drivetrain
) -> list[Finding]:
    """Worst first. `named` marks the labels that are named, whose parts are always among them."""
    detectors, (decibels, log_odds) = scorer.inspector.detectors, signs.inspection
    overall, damaged = lasting_or_passing(log_odds, 1), set[int]()
    for head in compress(scorer.heads, named):
        if head.detectors:
            damaged.add(max(head.detectors, key=overall.__getitem__))
    explained = [drivetrain.parts[detectors[at].part] for at in damaged if detectors[at].part]
    for at in np.flatnonzero(overall > WITHOUT_A_LABEL).tolist():
        # Of two parts that sound alike, the one that a label speaks of is the likelier.
        part = drivetrain.parts.get(detectors[at].part)
        if part and not any(part != other and part.sounds_like(other) for other in explained):
            damaged.add(at)
    severities: dict[str, float] = {}
    for at in damaged:
        rows = log_odds[:, at] >= min(log_odds[:, at].max(), 0)
        if part_name := detectors[at].part:
            rise = round(max(float(decibels[rows, at].mean()), 0), 1)
            severities[part_name] = max(severities.get(part_name, 0), rise)
    return sorted(
        map(Finding, severities, severities.values()), key=lambda f: (-f.severity, f.part)
    )


def severity(
    scorer: HybridScorer, signs: Signs, findings: list[Finding], features: Features, schema: Schema
) -> float:
    """The worst part's decibels above healthy, or those of the overall level if they are more."""
    rms = [at for at in schema.columns("overall") if schema[at].point == "rms"]
    level = scorer.inspector.reference.above_speed(features)[:, rms].mean(axis=0).max(initial=0)
    # As far as a healthy unit's load or gain could explain the level, it does not count.
    unexplained = signs.rise[:, rms].mean(axis=0).max(initial=0)
    level *= min(unexplained / _CLEARLY_LOUDER, 1) ** 2
    if findings:
        return round(max(float(level), findings[0].severity), 2)
    # Parts below their limits count a little, so that a trend shows where a rise began.
    limits = np.array([max(each.limit, 1) for each in scorer.inspector.detectors])
    early = _AT_THE_LIMIT * (signs.inspection.decibels.mean(axis=0) / limits).clip(0, 1) ** 3
    return round(float(max(level, min(np.linalg.norm(early), _AT_THE_LIMIT))), 2)


def risen_bands(scorer: HybridScorer, signs: Signs, features: Features, schema: Schema) -> str:
    """The bands and orders that rose most, in the window that is farthest from healthy."""
    worst, anomaly = [signs.deviation.argmax()], scorer.anomaly
    sigmas = anomaly.sigmas(signs.rise[worst], features[worst], scorer.inspector.reference)[0]
    named: dict[str, str] = {}
    for column in anomaly.columns[np.argsort(-sigmas)[: 4 * _BANDS_NAMED]]:
        feature, rise = schema[column], signs.rise[worst[0], column]
        if rise > 0:
            named.setdefault(feature.kind, f"{feature.title}, {feature.point}, is {rise:.0f} dB up")
    return "; ".join(list(named.values())[:_BANDS_NAMED])
