"""Training the scorer of `auto`, from healthy recordings and whatever faulty ones there are."""

from dataclasses import replace

import numpy as np
from scipy.special import log_expit

from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import Schema
from sfd_core.models.anomaly import Anomaly
from sfd_core.models.examples import NEVER_HELD_OUT, Examples
from sfd_core.models.fitting import fit_calibrated
from sfd_core.models.hybrid import SURE, Head, HybridScorer, Signs, head_log_odds
from sfd_core.models.inspection import Inspector
from sfd_core.models.recognition import Recogniser
from sfd_core.models.reference import HealthyReference
from sfd_core.models.scaling import Scaling
from sfd_core.models.scorers import HeldOut
from sfd_core.models.teaching import Teacher
from sfd_core.settings import Settings

_BUDGET = 0.02  # of healthy units that may be rejected, where the user has set none
_ENOUGH_UNITS = 5  # of a label, for held-out units to show that its broad features carry over
_BROAD_SHARES = 0, 0.25, 0.5, 0.75, 1
_BROAD_COST = 3.0  # in the log-loss of all units: about one unit that is surely misjudged
_GOOD_ENOUGH = 0.9  # of held-out recordings right; short of that, the broad models may stand in
_SELDOM, _ALWAYS = 0.4, 0.95  # shares of a label's units in which its part shows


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
    inspection = inspector.inspect(features, rise)
    for each in set(examples.fold) - {NEVER_HELD_OUT}:
        rows = examples.fold == each
        without = teacher.teach(detectors, ~rows)
        inspection.log_odds[rows] = without.inspect(features[rows], rise[rows]).log_odds
    anomaly = Anomaly.fit(
        features[healthy], rise[healthy], examples.units(healthy), reference, schema, budget / 4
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
        rise,
        inspection,
        anomaly.deviation(rise, features, reference),
        *np.zeros((2, *present.shape)),
    )
    stand_ins = np.zeros((2, 0, len(labels)))
    if examples.faults:
        scaling = Scaling.fit(features, examples.label, schema)
        broad, held = fit_calibrated(examples, scaling, schema, settings)
        scorer, real = replace(scorer, broad=broad), held.recording >= 0
        signs.broad[:, taught] = held.scores[real, 1:]
        stand_ins = np.zeros((2, (~real).sum(), len(labels)))
        stand_ins[:, :, taught] = held.scores[~real, 1:], held.present[~real]
        few = any(0 < head.units < _ENOUGH_UNITS for head in heads) or not examples.named_units
        if few and (found := Recogniser.fit(scaling.standardise(features), examples, schema)):
            scorer = replace(scorer, recogniser=found[0])
            signs.recognised[:, taught] = scorer.votes(found[1])
        scorer = replace(scorer, heads=_fit_heads(heads, inspector, signs, present, examples))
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
    rise, fold = reference.rise(features), examples.healthy_fold
    for each in set(fold[healthy]) - {NEVER_HELD_OUT}:
        held = np.flatnonzero(healthy & (fold == each))
        rest = HealthyReference.fit(features[healthy & (fold != each)], schema)
        # What a new speed costs is allowed for separately, so it must not count as scatter.
        known_speed = held[rest.novelty(features[held])[0] < 0.5]
        rise[known_speed] = rest.rise(features[known_speed])
    return reference, rise


def _fit_heads(
    heads: tuple[Head, ...],
    inspector: Inspector,
    signs: Signs,
    present: np.ndarray,
    examples: Examples,
) -> tuple[Head, ...]:
    found, weight = signs.inspection.log_odds > 0, examples.weight
    of_labels = {at for head in heads for at in head.detectors}

    labelled = {inspector.detectors[at].part for at in of_labels}

    def proven(head: Head) -> bool:
        return examples.named_units and head.units >= _ENOUGH_UNITS

    def described(head: Head, rows: np.ndarray) -> Head:
        """By how often its own part shows."""
        if not head.units:
            return head
        shown = np.average(found[rows][:, head.detectors].any(axis=1), weights=weight[rows])
        if shown >= _SELDOM:
            # Another fault may mask a part that it spills into, so such a part has no veto.
            masked = any(inspector.detectors[at].masked_by(labelled) for at in head.detectors)
            return replace(head, veto=bool(shown >= _ALWAYS and not (masked and proven(head))))
        # A bad ball also disturbs its cage, so the parts of its own component explain nothing.
        own = {inspector.detectors[at].part.rpartition(".")[0] for at in head.detectors}
        nearby = np.array([d.part.rpartition(".")[0] in own for d in inspector.detectors], bool)
        seen_with_it = set(np.flatnonzero(found[rows].any(axis=0) | nearby).tolist()) - of_labels
        others = set(range(len(inspector.detectors))) - seen_with_it - set(head.detectors)
        return replace(head, explainers=tuple(sorted(others)), veto=not proven(head))

    heads = tuple(map(described, heads, present.T))

    def weighted(at: int) -> Head:
        """With as little of the broad features as does well on held-out units."""
        head, sign = heads[at], 2.0 * present[:, at] - 1
        shares_part = any(set(head.detectors) & set(o.detectors) for o in heads if o is not head)
        if not head.units:
            return head
        if head.detectors and head.explainers is None and not (proven(head) or shares_part):
            # Nothing shows how the broad features carry over. If they had to find the label in
            # several combinations they know more than one assembly, and may tip the balance.
            in_several = sum(head.label in each for each in examples.label_sets) > 1
            return replace(head, broad_share=0.25 * in_several, broad_limit=SURE / 3)

        def loss(share: float) -> float:
            trial = (*heads[:at], replace(head, broad_share=share), *heads[at + 1 :])
            misjudged = -log_expit(sign * head_log_odds(at, trial, signs)).clip(-6)
            expected = 0 if head.explainers is None else 0.5
            return float(weight @ misjudged) + _BROAD_COST * abs(share - expected)

        return replace(head, broad_share=min(_BROAD_SHARES, key=loss))

    return tuple(map(weighted, range(len(heads))))
