"""What a verdict says besides: which parts are damaged, how badly, and what else has risen."""

from collections.abc import Iterable, Iterator

import numpy as np

from sfd_core.decision.verdict import Finding, Reason
from sfd_core.detectors.inspector import Inspection, Inspector
from sfd_core.detectors.readings import over_windows
from sfd_core.detectors.spectrum import SpectrumMask
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.extractor import Extractor
from sfd_core.features.interference import mains_at
from sfd_core.features.schema import REPETITIONS, Schema
from sfd_core.labelling.labels import Label

_BANDS_NAMED = 3
_SAME_LINE = 0.95  # of the highest score
_AT_THE_LIMIT = 2.0  # dB that a part counts just below its limit
_CLEARLY_LOUDER = 3.0  # dB


def damaged_parts(
    inspector: Inspector,
    inspection: Inspection,
    named: Iterable[Label],
    drivetrain: Drivetrain,
    share: float,
) -> list[Finding]:
    """Those over their limits, and those that speak for a named label. The worst comes first."""
    parts = [drivetrain.parts.get(each.part) for each in inspector.parts.detectors]
    over = over_windows(inspection.parts.log_odds, share) > 0
    speaks = over_windows(inspection.naming.log_odds, share) > 0
    explained = {parts[at] for label in named for at in label.detectors if speaks[at]}
    rises, found = inspection.naming.of_recording(share)[0].tolist(), dict[str, float]()
    for at, part in enumerate(parts):
        # Of two parts that sound alike, the one that a label speaks of is the likelier.
        if part and (
            speaks[at]
            if part in explained
            else over[at] and not any(other and part.sounds_like(other) for other in explained)
        ):
            found[part.name] = max(round(rises[at], 1), found.get(part.name, 0))
    findings = map(Finding, found, found.values(), strict=True)
    return sorted(findings, key=lambda each: (-each.severity, each.part))


def severity(inspection: Inspection, findings: list[Finding], schema: Schema) -> float | None:
    """The worst part's decibels above healthy, or the overall RMS's if that is more."""
    departure, (decibels, limits, _) = inspection.departure, inspection.naming
    rms = [at for at in schema.columns("overall") if schema[at].point == "rms"]
    if not (rms or decibels.size):
        return None
    level = departure.above_speed[:, rms].mean(axis=0).max(initial=0)
    # As far as a healthy unit's load or gain could explain the level, it does not count.
    unexplained = (departure.level - departure.expected)[:, rms].mean(axis=0).max(initial=0)
    level *= min(unexplained / _CLEARLY_LOUDER, 1) ** 2
    if findings:
        return round(float(max(level, findings[0].severity)), 2)
    # Parts below their limits count a little, so that a trend shows where a rise began.
    early = (decibels / np.maximum(limits, 1)).mean(axis=0).clip(0, 1) ** 3
    part = _AT_THE_LIMIT * min(float(np.linalg.norm(early)), 1)
    if inspection.spectrum.log_odds.mean() > 0 or (early == 1).any():
        # A bearing that is not described is a part too, known only by the order of its impacts.
        part = departure.rise[:, schema.columns(*REPETITIONS)].mean(axis=0).max(initial=part)
    return round(float(max(level, part)), 2)


def risen_columns(
    mask: SpectrumMask, inspection: Inspection, schema: Schema
) -> tuple[int, dict[int, float]]:
    """The worst window, and the decibels of the columns that rose most in it, one of each kind."""
    worst = int(inspection.spectrum.value.argmax())
    sigmas = mask.sigmas(inspection.departure.rows([worst]))[0]
    named: dict[str, int] = {}
    for column in mask.columns[np.argsort(-sigmas)[: 4 * _BANDS_NAMED]].tolist():
        if schema[column].kind in REPETITIONS:  # the search finds a line from several orders nearby
            near = [
                at
                for at in range(column - 7, column + 8)
                if at < len(schema) and schema[at].title == schema[column].title
            ]
            values = inspection.features.values[worst, near]
            column = int(np.median(np.compress(values >= _SAME_LINE * values.max(), near)))
        named.setdefault(schema[column].kind, column)
    rise = inspection.departure.rise[worst]
    return worst, {at: float(rise[at]) for at in list(named.values())[:_BANDS_NAMED]}


def caveats(findings: list[Finding], rpm: float, extractor: Extractor) -> Iterator[Reason]:
    """Hum that falls on a part's line stays in the signal, or the fault would go with it."""
    seconds = extractor.window / extractor.spec.sample_rate
    for part in (extractor.drivetrain.parts[each.part] for each in findings):
        if part.is_a_line and (mains := mains_at(part.frequency(rpm), seconds)):
            text = (
                f"{part.name} may be {mains} Hz mains hum instead: measure again at another speed"
            )
            yield Reason("hum", text, part.name)
    if (used := extractor.drivetrain.stages) != extractor.spec.setup.drivetrain.stages[: len(used)]:
        text = "an earlier sfd guessed this model's gears, perhaps wrongly: retrain it"
        yield Reason("outdated", text)
