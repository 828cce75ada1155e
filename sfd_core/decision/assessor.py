"""From a recording's features to everything that its verdict is decided on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sfd_core.data.machine_keys import Limits
from sfd_core.decision.decide import Assessment
from sfd_core.decision.findings import risen_columns
from sfd_core.decision.guards import Guards
from sfd_core.decision.labels import Opinion
from sfd_core.decision.levels import fixed_limits
from sfd_core.decision.scope import Scope
from sfd_core.decision.verdict import Check, Reason
from sfd_core.detectors.inspector import Inspection, Inspector
from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import Features

type Checked = Iterator[Check | Reason]
"""Checks, each followed by its reason if it is over its limit."""


@dataclass(frozen=True, eq=False)
class Assessor:
    extractor: Extractor
    inspector: Inspector
    scope: Scope
    faults: tuple[str, ...]
    worst_share: float
    watches_spectrum: bool
    """The papers do not."""
    limits: Limits | None

    def assess(self, inspection: Inspection, opinion: Opinion) -> Assessment:
        features = inspection.features
        guards = Guards(inspection, self.scope, self.inspector.reference, self.extractor)
        doubt = guards.against_a_pass()
        found = [
            *self._parts(inspection),
            *(self._spectrum(inspection) if self.watches_spectrum else ()),
            *(() if doubt and doubt.cause == "gain" else _level(guards)),
            *fixed_limits(features, self.extractor.spec, self.limits),
            guards.other_speed(),
        ]
        normal, *faults = opinion.scores.tolist()
        times = (self._when(shows, features) for shows in opinion.shows.T)
        return Assessment(
            normal,
            dict(zip(self.faults, faults, strict=True)),
            tuple(each for each in found if isinstance(each, Check)),
            tuple(each for each in found if isinstance(each, Reason)),
            {fault: time for fault, time in zip(self.faults, times, strict=True) if time},
            guards.against_any_verdict(),
            doubt,
        )

    def _parts(self, inspection: Inspection) -> Checked:
        """One for each part, from the detector that is farthest over its limit."""
        values, limits = (each.tolist() for each in inspection.parts.of_recording(self.worst_share))
        worst: dict[str, int] = {}
        for at, detector in enumerate(self.inspector.parts.detectors):
            other = worst.setdefault(name := detector.name(self.extractor.schema), at)
            worst[name] = max(other, at, key=lambda each: values[each] - limits[each])
        for name, at in worst.items():
            yield (check := Check(name, round(values[at], 2), round(limits[at], 2), "dB"))
            if check.is_over:
                when = self._when(inspection.parts.log_odds[:, at] > 0, inspection.features)
                yield Reason("part", f"{name} is {check.value:.0f} dB up", name, when)

    def _spectrum(self, inspection: Inspection) -> Checked:
        (value,), (limit,) = inspection.spectrum.of_recording(self.worst_share)
        yield (check := Check("spectrum", round(float(value), 2), round(float(limit), 2), "σ"))
        if check.is_over:
            schema = self.extractor.schema
            risen = risen_columns(self.inspector.spectrum, inspection, schema)[1].items()
            bands = (f"{schema[at].title}, {schema[at].point}, is {db:+.0f} dB" for at, db in risen)
            when = self._when(inspection.spectrum.log_odds[:, 0] > 0, inspection.features)
            yield Reason("spectrum", "; ".join(bands), check.name, when)

    def _when(self, shows: np.ndarray, features: Features) -> str:
        """Such as "from 24 to 26 s", for what shows in only some of the windows; else ""."""
        if not 0 < 2 * np.count_nonzero(shows) < len(shows) or np.isnan(features.start).any():
            return ""
        start, seconds = features.start, self.extractor.window / self.extractor.spec.sample_rate
        edges = np.flatnonzero(np.diff(np.r_[0, shows, 0])).reshape(-1, 2)
        spans = [f"{start[a]:.4g} to {start[b - 1] + seconds:.4g} s" for a, b in edges]
        return f"from {' and '.join(spans[:3])}{' and later' if len(spans) > 3 else ''}"


def _level(guards: Guards) -> Checked:
    """The other checks take a channel's gain out, so this one watches it."""
    if len(guards.gains):
        yield (
            check := Check(
                "level", round(max(float(guards.gains.max()), 0), 2), round(guards.loudest, 2), "dB"
            )
        )
        if check.is_over:
            change = guards.gain_change(guards.gains > 0)
            yield Reason(
                "level", f"{change}: it is damaged, or the sensor's gain has changed", "level"
            )
