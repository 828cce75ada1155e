"""Training the scorer of `auto`, from healthy recordings and whatever faulty ones there are."""

from dataclasses import replace

import numpy as np

from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import Schema
from sfd_core.models.anomaly import Anomaly
from sfd_core.models.examples import NEVER_HELD_OUT, Examples
from sfd_core.models.fitting import fit_calibrated
from sfd_core.models.head_fitting import ENOUGH_UNITS, fit_heads
from sfd_core.models.hybrid import Head, HybridScorer, Signs
from sfd_core.models.recognition import Recogniser
from sfd_core.models.reference import HealthyReference
from sfd_core.models.scaling import Scaling
from sfd_core.models.scorers import HeldOut
from sfd_core.models.teaching import Teacher
from sfd_core.settings import Settings

_BUDGET = 0.02  # of healthy units that may be rejected, where the user has set none
_GOOD_ENOUGH = 0.9  # of held-out recordings right; short of that, the broad models may stand in


def fit_hybrid(
    examples: Examples, extractor: Extractor, stated: dict[str, str], settings: Settings
) -> tuple[HybridScorer, HeldOut]:
    """The model, and its held-out scores. `stated` gives the part of some labels."""
    schema, features, healthy = extractor.schema, examples.features, examples.healthy
    budget = settings.false_reject_budget or _BUDGET
    reference, rise = _held_out_rises(examples, schema)
    teacher = Teacher(examples, rise, reference, schema, extractor.drivetrain, 3 * budget / 4)
    detectors = teacher.locate(stated)
    teacher.borrow(detectors)
    reference, rise = teacher.reference, teacher.rise
    inspector = teacher.teach(detectors, np.ones(len(features), bool))
    departure = reference.compare(features)._replace(rise=rise)
    inspection = inspector.inspect(departure)
    for each in set(examples.fold) - {NEVER_HELD_OUT}:
        rows = examples.fold == each
        without = teacher.teach(detectors, ~rows)
        inspection.log_odds[rows] = without.inspect(departure.rows(rows)).log_odds
    anomaly = Anomaly.fit(
        departure.rows(healthy), examples.units(healthy), reference, schema, budget / 4
    )
    labels = sorted({*examples.faults, *(label for label in stated if detectors[label])})
    taught = np.isin(labels, examples.faults)
    present = np.zeros((len(features), len(labels)), bool)
    present[:, taught] = examples.members[examples.label]
    heads = tuple(
        Head(label, detectors[label], units=examples.units(rows))
        for label, rows in zip(labels, present.T, strict=True)
    )
    scorer = HybridScorer(inspector, anomaly, heads)
    signs = Signs(
        departure, inspection, anomaly.deviation(departure), *np.zeros((2, *present.shape))
    )
    stand_ins = np.zeros((2, 0, len(labels)))
    if examples.faults:
        scaling = Scaling.fit(features, examples.label, schema)
        broad, held = fit_calibrated(examples, scaling, schema, settings)
        scorer, real = replace(scorer, broad=broad), held.recording >= 0
        signs.broad[:, taught] = held.scores[real, 1:]
        stand_ins = np.zeros((2, (~real).sum(), len(labels)))
        stand_ins[:, :, taught] = held.scores[~real, 1:], held.present[~real]
        few = any(0 < head.units < ENOUGH_UNITS for head in heads) or not examples.named_units
        if few and (found := Recogniser.fit(scaling.standardise(features), examples, schema)):
            scorer = replace(scorer, recogniser=found[0])
            signs.recognised[:, taught] = scorer.votes(found[1])
        scorer = replace(scorer, heads=fit_heads(heads, inspector, signs, present, examples))
        if not (examples.named_units or scorer.recogniser):
            options = scorer, replace(scorer, trusts_broad=True)
            plain, trusting = (
                ((o.log_odds(signs) > 0) == present).all(axis=1).mean() for o in options
            )
            scorer = options[bool(plain < min(trusting, _GOOD_ENOUGH))]

    # A synthetic compound has no indicators of its own, so it tests only the broad features.
    share = np.array([head.broad_share for head in scorer.heads])
    synthetic = share * stand_ins[0] + (1 - share) * stand_ins[1]
    alarm = (signs.inspection.log_odds > inspector.without_a_label).any(axis=1) | (
        signs.deviation > 1
    )
    return scorer, HeldOut(
        np.vstack([scorer.probabilities(signs), np.insert(synthetic, 0, 0, axis=1)]),
        np.vstack([present, stand_ins[1] > 0]),
        np.r_[examples.recording, np.full(len(synthetic), -1)],
        np.r_[alarm, np.ones(len(synthetic), bool)],
        np.r_[examples.group, np.full(len(synthetic), -1)],
    )


def _held_out_rises(examples: Examples, schema: Schema) -> tuple[HealthyReference, np.ndarray]:
    """The reference, and each row's rise above one that was fitted without the row's unit."""
    features, healthy = examples.features, examples.healthy
    reference = HealthyReference.fit(features[healthy], schema)
    rise, fold = reference.compare(features).rise, examples.healthy_fold
    for each in set(fold[healthy]) - {NEVER_HELD_OUT}:
        held = np.flatnonzero(healthy & (fold == each))
        rest = HealthyReference.fit(features[healthy & (fold != each)], schema)
        # What a new speed costs is allowed for separately, so it must not count as scatter.
        departure = rest.compare(features[held])
        rise[held[departure.new < 0.5]] = departure.rise[departure.new < 0.5]
    return reference, rise
