"""Training the inspector. Healthy units set its limits, and labelled faults refine them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sfd_core.detectors.inspector import Inspection, Inspector
from sfd_core.detectors.locating import locate_labels
from sfd_core.detectors.parts import IMPACTS, Detector, PartDetectors, part_detectors
from sfd_core.detectors.priors import Prior, least_rise, upper_limit
from sfd_core.detectors.readings import Readings
from sfd_core.detectors.reference import Departure, HealthyReference
from sfd_core.detectors.spectrum import SpectrumMask
from sfd_core.features.examples import NEVER_HELD_OUT, Examples
from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import INDICATORS, Schema
from sfd_core.models.sbelm.sparse_bayes import sparse_bayes_logistic

_BUDGET = 0.02  # of healthy units that may be rejected, where the user has set none
_PHYSICS_UNITS = 4  # faulty units that it takes to outweigh what physics expects of a part
_BLUR = 0.3  # of the sound units' spread
_MISS_COST = 2.0  # false alarms that one missed fault is worth
_MILDER, _MILDER_COST = 0.6, 0.3  # the same for a milder one, or one that another fault masks
_LEAST_SIGMAS = 1.5  # no example lowers a limit below this, or healthy units would pay for it
_WITHOUT_A_LABEL = 0.75  # sigmas more, since a part that no label speaks of is seldom damaged


class Fitted(NamedTuple):
    inspector: Inspector
    held_out: Inspection
    """Of each example, by an inspector that has not seen its unit."""
    detectors_of: dict[str, tuple[int, ...]]
    """Each label's detectors. Some labels have none."""


def fit_inspector(
    examples: Examples, extractor: Extractor, stated: dict[str, str], budget: float | None
) -> Fitted:
    """`stated` gives the part of some labels, and `budget` the share of false rejects."""
    schema, healthy, budget = extractor.schema, examples.healthy, budget or _BUDGET
    reference = HealthyReference.fit(examples.features[healthy], schema)
    departure = _held_out_departure(reference, examples, schema)
    detectors = tuple(part_detectors(schema, extractor.drivetrain, reference.spread))
    # A bearing's limit lies so far out that it needs no share of the budget.
    risk = 3 / 4 * budget / max(sum(each.prior != IMPACTS for each in detectors), 1)
    teacher = _Teacher(examples, extractor, reference, departure.rise, risk)
    untaught = teacher.teach(PartDetectors(detectors), {}, healthy)
    untaught, own = locate_labels(untaught, stated, examples, departure.rise, schema, risk)

    parts = teacher.teach(untaught, own, np.ones(len(healthy), bool))
    readings = np.array(parts.read(departure))
    for each in set(examples.fold) - {NEVER_HELD_OUT}:
        rows = examples.fold == each
        readings[:, :, rows] = teacher.teach(untaught, own, ~rows).read(departure.rows(rows))
    units = examples.units(healthy)
    mask = SpectrumMask.fit(departure.rows(healthy), units, reference, schema, budget / 4)
    holding, naming = (Readings(*each) for each in readings)
    held_out = Inspection(examples.features, departure, holding, naming, mask.read(departure))
    return Fitted(Inspector(reference, parts, mask), held_out, own)


def _held_out_departure(
    reference: HealthyReference, examples: Examples, schema: Schema
) -> Departure:
    """For a healthy row, from a reference that was fitted without its unit."""
    features, healthy, fold = examples.features, examples.healthy, examples.healthy_fold
    departure = reference.compare(features)
    for each in set(fold[healthy]) - {NEVER_HELD_OUT}:
        held = np.flatnonzero(healthy & (fold == each))
        rest = HealthyReference.fit(features[healthy & (fold != each)], schema)
        found = rest.compare(features[held])
        # What a new speed costs is allowed for separately, so it must not count as scatter.
        known = found.new < 0.5
        departure.rise[held[known]] = found.rise[known]
        departure.gain[held[known]] = found.gain[known]
    return departure


class _Teacher(NamedTuple):
    examples: Examples
    extractor: Extractor
    reference: HealthyReference
    rise: np.ndarray
    risk: float
    """That one detector holds a new healthy unit."""

    def teach(
        self, parts: PartDetectors, own: dict[str, tuple[int, ...]], rows: np.ndarray
    ) -> PartDetectors:
        """With the weights and limits that these examples teach, given each label's detectors."""
        examples, detectors = self.examples, parts.detectors
        located = {label for label in examples.faults if own.get(label)}
        # A unit whose faults all lie elsewhere is as good as a healthy one for this part.
        elsewhere = ~examples.having(set(examples.faults) - located)
        damaged = [
            rows
            & examples.having(
                {f for f in located if any(self._alike(each, detectors[at]) for at in own[f])}
            )
            for each in detectors
        ]
        sound = [rows & ~each & (elsewhere | each.any()) for each in damaged]
        weighted = tuple(map(self._reweighted, detectors, damaged, sound, strict=True))
        decibels = PartDetectors(weighted).decibels(self.rise).T
        return PartDetectors(
            tuple(map(self._with_limits, weighted, decibels, damaged, sound, strict=True))
        )

    def _alike(self, one: Detector, other: Detector) -> bool:
        parts = self.extractor.drivetrain.parts
        if one.part and other.part:
            return parts[one.part].sounds_like(parts[other.part])
        return one is other

    def _reweighted(self, detector: Detector, damaged: np.ndarray, sound: np.ndarray) -> Detector:
        """Sparse Bayesian pruning picks the few of the part's indicators that show this damage."""
        columns = self.extractor.schema.indicators(detector.part, *INDICATORS, "mesh harmonics")
        if len(columns) < 2 or not damaged.any():
            return detector
        inputs = np.column_stack([detector(self.rise), self.rise[:, columns]])
        scale = inputs[sound].std(axis=0) + 0.1
        design = (inputs - inputs.mean(axis=0)) / scale
        design = np.column_stack([design, np.ones(len(design))])
        kept, weight = np.arange(inputs.shape[1]), self.examples.weight * (damaged | sound)
        while (
            (beta := sparse_bayes_logistic(design[:, [*kept, -1]], damaged, weight)[:-1]) < 0
        ).any():
            kept = kept[beta >= 0]  # more damage must never lower the probability
        if not beta.any():
            return detector
        learnt = np.zeros(inputs.shape[1])
        learnt[kept] = beta / scale[kept]
        units = self.examples.units(damaged)
        share = units / (units + _PHYSICS_UNITS)
        learnt *= share / learnt.sum()
        physics = 1 - share + learnt[0]
        return replace(
            detector,
            columns=np.r_[detector.columns, columns],
            weights=np.r_[physics * detector.weights, learnt[1:]],
            strongest_weight=physics * detector.strongest_weight,
        )

    def _with_limits(
        self, detector: Detector, decibels: np.ndarray, damaged: np.ndarray, sound: np.ndarray
    ) -> Detector:
        prior, units = Prior(*detector.prior), self.examples.units(sound)
        limit, spread = upper_limit(decibels[sound], units, self.risk, prior)
        offsets = detector(self.reference.offsets)
        squares = offsets.var() * len(offsets) + prior.between_speeds**2
        between = np.sqrt(squares / max(len(offsets) - 1, 1))
        detector = replace(detector, naming_limit=limit, spread=spread, between_speeds=between)
        if damaged.any():
            detector = replace(
                detector, naming_limit=self._lowered(detector, decibels, damaged, sound)
            )
        margin = _WITHOUT_A_LABEL * spread
        return replace(detector, limit=max(limit, detector.naming_limit + margin))

    def _lowered(
        self, detector: Detector, decibels: np.ndarray, damaged: np.ndarray, sound: np.ndarray
    ) -> float:
        """Where damaged units come near the limit, it moves to where the fewest are misjudged."""
        healthy = decibels[self.examples.healthy & sound]
        lowest = np.median(healthy) + _LEAST_SIGMAS * max(healthy.std(), detector.spread / 2)
        limits = np.linspace(min(lowest, detector.naming_limit), detector.naming_limit, 50)
        # Each unit is blurred, since the next one will differ a little.
        blur = _BLUR * detector.spread
        above = ndtr((decibels - limits[:, None]) / blur)
        # A milder fault that was never seen is no reason to go below the least rise.
        least = least_rise(Prior(*detector.prior), self.examples.units(sound))
        milder = ndtr((_MILDER * decibels - limits.clip(min=least)[:, None]) / blur)
        missed = _MISS_COST * (1 - above) + _MILDER_COST * (1 - milder)
        return float(
            limits[(np.where(damaged, missed, above * sound) @ self.examples.weight).argmin()]
        )
