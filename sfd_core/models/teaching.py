"""What labelled faults teach the detectors: which part a label speaks of, and better limits."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.schema import REPETITIONS, Schema
from sfd_core.models.detectors import IMPACTS, Detector, order_detector, part_detectors
from sfd_core.models.examples import Examples
from sfd_core.models.inspection import Inspector
from sfd_core.models.limits import Prior, least_rise, upper_limit
from sfd_core.models.locating import locate
from sfd_core.models.reference import HealthyReference
from sfd_core.models.sbelm.sparse_bayes import sparse_bayes_logistic

_PHYSICS_UNITS = 4  # faulty units that it takes to outweigh what physics expects of a part
_BLUR = 0.3  # of the sound units' spread
_MISS_COST = 2.0  # false alarms that one missed fault is worth
_MILDER, _MILDER_COST = 0.6, 0.3  # the same for a milder one, or one that another fault masks
_ENOUGH_TO_LOWER = 8  # sound units, which show how low a limit may go
_LEAST_SIGMAS = 1.5  # no example lowers a limit below this, or healthy units would pay for it


class Teacher:
    """`rise` holds each example's rise above a healthy reference that has not seen its unit."""

    def __init__(
        self,
        examples: Examples,
        rise: np.ndarray,
        reference: HealthyReference,
        schema: Schema,
        drivetrain: Drivetrain,
        budget: float,
    ) -> None:
        self.examples, self.rise, self.reference = examples, rise, reference
        self.schema, self.parts = schema, drivetrain.parts
        self.detectors = list(part_detectors(schema, drivetrain, reference.spread))
        # A bearing's limit lies so far out that it needs no share of the budget.
        self.risk = budget / max(sum(d.prior != IMPACTS for d in self.detectors), 1)

    def locate(self, stated: dict[str, str]) -> dict[str, tuple[int, ...]]:
        """Each label's detectors: as stated, or as the data shows. Some labels have none."""
        healthy = self._calibrated(self.detectors, [self.examples.healthy] * len(self.detectors))
        own = {label: self._detectors_of(part) for label, part in stated.items()}
        for label in self.examples.faults:
            if own.get(label):
                continue
            found = locate(label, self.examples, self.rise, healthy, self.schema, self.risk)
            own[label] = (
                self._detectors_of(found) if isinstance(found, str) else self._at_order(found)
            )
        return own

    def borrow(self, own: dict[str, tuple[int, ...]]) -> None:
        """Let units with faults elsewhere sharpen the healthy level of the shaft lines.

        Those scatter most from unit to unit, and no other damage changes them.
        """
        features, sound = self.examples.features, np.zeros(self.rise.shape, bool)
        for at, detector in enumerate(self.detectors):
            suspect = {f for f in self.examples.faults if at in own[f] or not own[f]}
            if Prior(*detector.prior).single_line and self.examples.faults:
                sound[:, detector.columns] = ~self.examples.having(suspect)[:, None]
        refined = self.reference.refined(features, self.rise, sound)
        before, after = (each.compare(features).above_speed for each in (self.reference, refined))
        self.rise = self.rise + after - before
        self.reference = refined

    def teach(self, own: dict[str, tuple[int, ...]], rows: np.ndarray) -> Inspector:
        """The detectors, with the weights and limits that these examples teach them."""
        examples = self.examples
        located = [label for label in examples.faults if own[label]]
        # A unit whose faults all lie elsewhere is as good as a healthy one for this part.
        elsewhere = ~examples.having(set(examples.faults) - set(located))
        damaged = [
            examples.having({f for f in located if any(self._alike(at, o) for o in own[f])}) & rows
            for at in range(len(self.detectors))
        ]
        sound = [rows & ~each & (elsewhere | each.any()) for each in damaged]
        detectors = list(map(self._reweighted, self.detectors, damaged, sound, strict=True))
        inspector = self._calibrated(detectors, sound)
        decibels = inspector.decibels(self.rise).T
        lowered = map(self._lowered, inspector.detectors, decibels, damaged, sound, strict=True)
        return replace(inspector, detectors=tuple(lowered))

    def _detectors_of(self, part: str) -> tuple[int, ...]:
        return tuple(at for at, detector in enumerate(self.detectors) if detector.part == part)

    def _at_order(self, column: int | None) -> tuple[int, ...]:
        if column is None:
            return ()
        for at, known in enumerate(self.detectors):  # two labels may have the same order
            if not known.part and column in known.strongest:
                return (at,)
        near = np.intersect1d(column + np.arange(-1, 2), self.schema.columns(*REPETITIONS))
        self.detectors.append(order_detector(near))
        return (len(self.detectors) - 1,)

    def _alike(self, one: int, other: int) -> bool:
        a, b = self.detectors[one], self.detectors[other]
        if a.part and b.part:
            return self.parts[a.part].sounds_like(self.parts[b.part])
        return one == other

    def _calibrated(self, detectors: list[Detector], sound: list[np.ndarray]) -> Inspector:
        """With the limit that each detector's sound units stay under."""
        reference, risk = self.reference, self.risk
        decibels, calibrated = Inspector(reference, tuple(detectors)).decibels(self.rise).T, []
        for detector, values, rows in zip(detectors, decibels, sound, strict=True):
            prior = Prior(*detector.prior)
            limit, spread = upper_limit(values[rows], self.examples.units(rows), risk, prior)
            offsets = detector(reference.offsets)
            between = np.sqrt(
                (offsets.var() * len(offsets) + prior.between_speeds**2) / max(len(offsets) - 1, 1)
            )
            calibrated.append(replace(detector, limit=limit, spread=spread, between_speeds=between))
        return Inspector(reference, tuple(calibrated))

    def _reweighted(self, detector: Detector, damaged: np.ndarray, sound: np.ndarray) -> Detector:
        """Sparse Bayesian pruning picks the few of the part's indicators that show this damage."""
        columns = self.schema.indicators(detector.part)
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

    def _lowered(
        self, detector: Detector, decibels: np.ndarray, damaged: np.ndarray, sound: np.ndarray
    ) -> Detector:
        """Where damaged units come near the limit, it moves to where the fewest are misjudged."""
        if not damaged.any():
            return detector
        healthy = decibels[self.examples.healthy & sound]
        lowest = np.median(healthy) + _LEAST_SIGMAS * max(healthy.std(), detector.spread / 2)
        if self.examples.units(sound) < _ENOUGH_TO_LOWER:
            lowest = max(lowest, least_rise(Prior(*detector.prior), 1))
        limits = np.linspace(min(lowest, detector.limit), detector.limit, 50)
        # Each unit is blurred, since the next one will differ a little.
        above = ndtr((decibels - limits[:, None]) / (_BLUR * detector.spread))
        milder = ndtr((_MILDER * decibels - limits[:, None]) / (_BLUR * detector.spread))
        least = least_rise(Prior(*detector.prior), self.examples.units(sound))
        # A milder fault that was never seen is no reason to go below the least rise.
        milder = np.where(
            limits[:, None] < least, milder[limits >= min(least, limits[-1])][0], milder
        )
        missed = _MISS_COST * (1 - above) + _MILDER_COST * (1 - milder)
        cost = np.where(damaged, missed, above * sound) @ self.examples.weight
        limit = float(limits[cost.argmin()])
        return replace(detector, limit=limit, lowered_by=detector.limit - limit)
