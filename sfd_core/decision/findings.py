"""Which parts of a recording are damaged, how badly, and what else has risen."""

from itertools import compress

import numpy as np

from sfd_core.decision.verdict import Finding
from sfd_core.decision.windows import lasting_or_passing
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.schema import REPETITIONS, Features, Schema
from sfd_core.models.hybrid import HybridScorer, Signs

_BANDS_NAMED = 3
_NO_LINE = -3.0  # the log-odds below which a part shows nothing of its own
_SAME_LINE = 0.95  # of the highest score
_AT_THE_LIMIT = 2.0  # dB that a part counts just below its limit
_CLEARLY_LOUDER = 3.0  # dB


def damaged_parts(
    scorer: HybridScorer, signs: Signs, named: np.ndarray, drivetrain: Drivetrain, level: float
) -> list[Finding]:
    """Worst first. `named` marks the labels that are named, whose parts are always among them.

    Such a part that shows no line of its own is given the overall `level` as its severity.
    """
    detectors, (decibels, log_odds) = scorer.inspector.detectors, signs.inspection
    overall = lasting_or_passing(log_odds, 1)
    heads = [head for head in compress(scorer.heads, named) if head.detectors]
    damaged = {max(head.detectors, key=overall.__getitem__) for head in heads}
    explained = [drivetrain.parts[detectors[at].part] for at in damaged if detectors[at].part]
    for at in np.flatnonzero(overall > scorer.inspector.without_a_label).tolist():
        # Of two parts that sound alike, the one that a label speaks of is the likelier.
        part = drivetrain.parts.get(detectors[at].part)
        if part and not any(part != other and part.sounds_like(other) for other in explained):
            damaged.add(at)
    severities: dict[str, float] = {}
    for at in (at for at in damaged if detectors[at].part):
        rise = float(decibels[log_odds[:, at] >= min(log_odds[:, at].max(), 0), at].mean())
        rise = max(
            rise, level if overall[at] < _NO_LINE else 0, severities.get(detectors[at].part, 0)
        )
        severities[detectors[at].part] = round(rise, 1)
    findings = map(Finding, severities, severities.values(), strict=True)
    return sorted(findings, key=lambda each: (-each.severity, each.part))


def overall_rise(signs: Signs, schema: Schema) -> float:
    """The RMS in decibels above that of healthy units at this speed, on the loudest channel."""
    rms = [at for at in schema.columns("overall") if schema[at].point == "rms"]
    level = signs.departure.above_speed[:, rms].mean(axis=0).max(initial=0)
    # As far as a healthy unit's load or gain could explain the level, it does not count.
    unexplained = signs.departure.rise[:, rms].mean(axis=0).max(initial=0)
    return float(level * min(unexplained / _CLEARLY_LOUDER, 1) ** 2)


def severity(
    scorer: HybridScorer, signs: Signs, findings: list[Finding], level: float, schema: Schema
) -> float:
    """The worst part's decibels above healthy, or the overall `level` if that is more."""
    if findings:
        return round(max(level, findings[0].severity), 2)
    # Parts below their limits count a little, so that a trend shows where a rise began.
    limits = np.array([max(each.limit, 1) for each in scorer.inspector.detectors])
    early = _AT_THE_LIMIT * (signs.inspection.decibels.mean(axis=0) / limits).clip(0, 1) ** 3
    part = min(float(np.linalg.norm(early)), _AT_THE_LIMIT)
    if signs.deviation.mean() > 1 or signs.inspection.log_odds.mean(axis=0).max(initial=0) > 0:
        # A bearing that is not described is a part too, known only by the order of its impacts.
        part = signs.departure.rise[:, schema.columns(*REPETITIONS)].mean(axis=0).max(initial=part)
    return round(float(max(level, part)), 2)


def risen_columns(
    scorer: HybridScorer, signs: Signs, features: Features, schema: Schema
) -> dict[int, float]:
    """The columns that rose most, one of each kind, with their decibels in the worst window."""
    worst, anomaly = [int(signs.deviation.argmax())], scorer.anomaly
    sigmas = anomaly.sigmas(signs.departure.rows(worst))[0]
    rise, named = signs.departure.rise[worst[0]], dict[str, int]()
    for column in anomaly.columns[np.argsort(-sigmas)[: 4 * _BANDS_NAMED]].tolist():
        if schema[column].kind in REPETITIONS:  # the search finds a line from several orders nearby
            near = [
                at
                for at in range(column - 7, column + 8)
                if at < len(schema) and schema[at].title == schema[column].title
            ]
            values = features.values[worst[0], near]
            column = int(np.median(np.compress(values >= _SAME_LINE * values.max(), near)))
        if rise[column] > 0:
            named.setdefault(schema[column].kind, column)
    return {column: float(rise[column]) for column in list(named.values())[:_BANDS_NAMED]}


def risen_bands(scorer: HybridScorer, signs: Signs, features: Features, schema: Schema) -> str:
    risen = risen_columns(scorer, signs, features, schema).items()
    return "; ".join(
        f"{schema[at].title}, {schema[at].point}, is {db:.0f} dB up" for at, db in risen
    )
