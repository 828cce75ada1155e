"""What labelled faults teach the detectors: which part a label speaks of, and better limits."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.schema import Schema
from sfd_core.models.detectors import IMPACTS, Detector, order_detector, part_detectors
from sfd_core.models.examples import Examples
from sfd_core.models.inspection import Inspector
from sfd_core.models.limits import Prior, upper_limit
from sfd_core.models.reference import HealthyReference
from sfd_core.models.sbelm.sparse_bayes import sparse_bayes_logistic

_TELLING = 0.35  # by how much more often a part must stand out with a label than without it
_STANDS_OUT = 0.7  # of the way to a detector's limit, since a mild fault may not reach it
_STANDS_OUT_ALONE = 2.0
_DESCRIBED = 0.3  # the head start of a described part over a bare order, which may be its harmonic
_TIE_BREAK = 0.1
_PHYSICS_UNITS = 10  # faulty units that it takes to outweigh what physics expects of a part
_BLUR = 0.3  # of the sound units' spread
_MISS_COST = 2.0  # false alarms that one missed fault is worth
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
        self.detectors = list(part_detectors(schema, drivetrain))
        self.risk = budget / max(len(self.detectors), 1)

    def locate(self, stated: dict[str, str]) -> dict[str, tuple[int, ...]]:
        """Each label's detectors: as stated, or as the data shows. Some labels have none."""
        count = len(self.detectors)
        healthy = self._calibrated(self.detectors, [self.examples.healthy] * count)
        own = {label: self._detectors_of(part) for label, part in stated.items()}
        for label in self.examples.faults:
            own[label] = own.get(label) or self._find_part(label, healthy)
        return own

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
        detectors = list(map(self._reweighted, self.detectors, damaged, sound))
        inspector = self._calibrated(detectors, sound)
        decibels = inspector.decibels(self.rise).T
        lowered = map(self._lowered, inspector.detectors, decibels, damaged, sound)
        return replace(inspector, detectors=tuple(lowered))

    def _detectors_of(self, part: str) -> tuple[int, ...]:
        return tuple(at for at, detector in enumerate(self.detectors) if detector.part == part)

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

    def _find_part(self, label: str, healthy: Inspector) -> tuple[int, ...]:
        """The part that stands out with this label and with few others, or else such an order."""
        rows, weight = self.examples.having({label}), self.examples.weight
        # One unit differs from the healthy ones in many ways, so it must show far more.
        enough = _STANDS_OUT if self.examples.units(rows) > 1 else _STANDS_OUT_ALONE

        def rated(decibels: np.ndarray, limit: np.ndarray, spread: np.ndarray) -> np.ndarray:
            """How much more often each stands out with the label; a higher rise breaks ties."""
            stands_out = ndtr((decibels - enough * limit) / spread)
            own, others = (weight * each / weight[each].sum() for each in (rows, ~rows))
            telling = own @ stands_out - others @ stands_out
            margin = np.log1p(own @ (decibels / limit).clip(min=0))
            return np.where(telling >= _TELLING, telling + _TIE_BREAK * margin, -np.inf)

        described = [(d.limit, d.spread, bool(d.rivals)) for d in healthy.detectors]
        limit, spread, spilt_into = np.reshape(described, (-1, 3)).T
        parts = rated(healthy.raw(self.rise), limit, spread) + _DESCRIBED - _TIE_BREAK * spilt_into
        columns = self.schema.columns("repetition")
        orders = rated(self.rise[:, columns], *self._order_limits)
        if parts.max(initial=-np.inf) > orders.max(initial=-np.inf):
            return self._detectors_of(healthy.detectors[parts.argmax()].part)
        if not np.isfinite(orders).any():
            return ()
        # A line shows at several neighbouring orders, and the middle one is its own.
        best = int(
            np.argmax(orders + np.minimum(np.roll(orders, 1), np.roll(orders, -1)).clip(min=0))
        )
        for at, known in enumerate(self.detectors):  # two labels may have the same order
            if not known.part and columns[best] in known.strongest:
                return (at,)
        self.detectors.append(order_detector(columns[max(best - 1, 0) : best + 2]))
        return (len(self.detectors) - 1,)

    @cached_property
    def _order_limits(self) -> np.ndarray:
        """(2, orders): the limit and the spread of healthy units at each order."""
        healthy = self.rise[self.examples.healthy][:, self.schema.columns("repetition")]
        units = self.examples.units(self.examples.healthy)
        return np.reshape([upper_limit(x, units, self.risk, IMPACTS) for x in healthy.T], (-1, 2)).T

    def _reweighted(self, detector: Detector, damaged: np.ndarray, sound: np.ndarray) -> Detector:
        """Sparse Bayesian pruning picks the few of the part's indicators that show this damage."""
        columns = self.schema.indicators(detector.part)
        if len(columns) < 2 or not damaged.any():
            return detector
        inputs = np.column_stack([detector(self.rise), self.rise[:, columns]])
        scale = inputs[sound].std(axis=0) + 0.1
        design = (inputs - inputs.mean(axis=0)) / scale
        kept, beta = np.arange(inputs.shape[1]), np.full(1, -1.0)
        while (beta < 0).any():  # more damage must never lower the probability
            kept = kept[beta >= 0] if len(beta) == len(kept) else kept
            both = np.column_stack([design[:, kept], np.ones(len(design))])
            beta = sparse_bayes_logistic(both, damaged, self.examples.weight * (damaged | sound))[
                :-1
            ]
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
        limits = np.linspace(min(lowest, detector.limit), detector.limit, 50)
        # Each unit is blurred, since the next one will differ a little.
        above = ndtr((decibels - limits[:, None]) / (_BLUR * detector.spread))
        cost = np.where(damaged, _MISS_COST * (1 - above), above * sound) @ self.examples.weight
        return replace(detector, limit=float(limits[cost.argmin()]))
