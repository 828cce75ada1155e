"""The checks of the parts, the spectrum and the level. Those of fixed limits are in `levels`."""

from collections.abc import Iterator

import numpy as np

from sfd_core.decision.findings import risen_columns
from sfd_core.decision.guards import Guards
from sfd_core.decision.verdict import Check, Reason
from sfd_core.detectors.inspector import Inspection, Inspector
from sfd_core.detectors.readings import Readings
from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import Features

_SCALE = 0.5  # dB of gain for each unit of log-odds

type Checked = Iterator[Check | Reason]
"""Checks, each followed by its reason if it is over its limit."""


def of_parts(
    inspection: Inspection, inspector: Inspector, extractor: Extractor, share: float
) -> Checked:
    """One for each part, from the detector that is farthest over its limit."""
    values, limits = (each.tolist() for each in inspection.parts.of_recording(share))
    worst: dict[str, int] = {}
    for at, detector in enumerate(inspector.parts.detectors):
        other = worst.setdefault(name := detector.name(extractor.schema), at)
        worst[name] = max(other, at, key=lambda each: values[each] - limits[each])
    for name, at in worst.items():
        yield (check := _rounded(name, values[at], limits[at], "dB"))
        if check.is_over:
            time = when(inspection.parts.log_odds[:, at] > 0, inspection.features, extractor)
            yield Reason("part", f"{name} is {check.value:.0f} dB up", name, time)


def of_spectrum(
    inspection: Inspection, inspector: Inspector, extractor: Extractor, share: float
) -> Checked:
    (value,), (limit,), schema = *inspection.spectrum.of_recording(share), extractor.schema
    yield (check := _rounded("spectrum", value, limit, "σ"))
    if check.is_over:
        risen = risen_columns(inspector.spectrum, inspection, schema)[1].items()
        bands = (f"{schema[at].title}, {schema[at].point}, is {db:.0f} dB up" for at, db in risen)
        time = when(inspection.spectrum.log_odds[:, 0] > 0, inspection.features, extractor)
        yield Reason("spectrum", "; ".join(bands), check.name, time)


def of_level(guards: Guards, share: float) -> Checked:
    """The other checks take each window's gains out, so this one watches them."""
    inspection, extractor = guards.inspection, guards.extractor
    gains = inspection.departure.gain
    if gains.size:
        readings = Readings(gains, np.full_like(gains, guards.loudest), np.full_like(gains, _SCALE))
        values, limits = readings.of_recording(share)
        at = int((values - limits).argmax())
        yield (check := _rounded("level", max(values[at], 0), limits[at], "dB"))
        if check.is_over:
            text = f"{guards.gain_change(at, values[at])}: it is damaged, or its gain has changed"
            time = when(readings.log_odds[:, at] > 0, inspection.features, extractor)
            yield Reason("level", text, check.name, time)


def when(shows: np.ndarray, features: Features, extractor: Extractor) -> str:
    """Such as "from 24 to 26 s", for what shows in only some of the windows; else ""."""
    if not 0 < 2 * np.count_nonzero(shows) < len(shows) or np.isnan(features.start).any():
        return ""
    start, seconds = features.start, extractor.window / extractor.spec.sample_rate
    edges = np.flatnonzero(np.diff(np.r_[0, shows, 0])).reshape(-1, 2)
    spans = [f"{start[a]:.4g} to {start[b - 1] + seconds:.4g} s" for a, b in edges]
    return f"from {' and '.join(spans[:3])}{' and later' if len(spans) > 3 else ''}"


def _rounded(name: str, value: float, limit: float, unit: str) -> Check:
    return Check(name, round(float(value), 2), round(float(limit), 2), unit)
