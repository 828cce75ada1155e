"""Overall levels in physical units, and the fixed limits of dataset.toml."""

from collections.abc import Iterator

import numpy as np

from sfd_core.data.machine_keys import Limits
from sfd_core.data.quality import SignalSpec
from sfd_core.data.signal.units import conversion
from sfd_core.decision.verdict import Check, Levels, Reason
from sfd_core.errors import DatasetError
from sfd_core.features.schema import Features


def require_units(limits: Limits | None, spec: SignalSpec) -> None:
    known = (conversion(unit, to) for unit in spec.signal_units if unit for to in ("mm/s²", "mm/s"))
    if limits and limits.velocity_rms and not any(known):
        raise DatasetError(
            "the limit on velocity_rms needs a model of signals in a known unit of acceleration or "
            "velocity: add signal_unit to dataset.toml, and train"
        )


def overall_levels(features: Features, spec: SignalSpec) -> list[Levels]:
    """None are known of some feature tables of earlier formats."""
    squares = features.levels[0].astype(float).reshape(spec.n_channels, -1)
    if np.isnan(squares).any():
        return []
    (rms, peak, in_band, integrated), found = np.sqrt(squares).T, []
    for at, (name, unit) in enumerate(zip(spec.channel_names, spec.signal_units, strict=True)):
        velocity = None
        if unit and (factor := conversion(unit, "mm/s²")):
            velocity = _rounded(factor * integrated[at])
        elif unit and (factor := conversion(unit, "mm/s")):
            velocity = _rounded(factor * in_band[at])
        found.append(Levels(name, unit, _rounded(rms[at]), _rounded(peak[at]), velocity))
    return found


def fixed_limits(
    features: Features, spec: SignalSpec, limits: Limits | None
) -> Iterator[Check | Reason]:
    """A check for each alarm limit, and a reason for each level above an alarm or a warning."""
    levels = overall_levels(features, spec) if limits else []
    for key, title in {"rms": "RMS", "peak": "peak", "velocity_rms": "velocity RMS"}.items():
        if not (levels and (limit := getattr(limits, key))):
            continue
        worst = max(levels, key=lambda each: getattr(each, key) or 0)
        value = getattr(worst, key) or 0
        unit = "mm/s" if key == "velocity_rms" else worst.signal_unit
        level = f"the {title} of {worst.channel} is {value:.3g} {unit}".strip()
        if limit.alarm:
            yield Check(key, value, limit.alarm, unit)
        if limit.alarm and value > limit.alarm:
            yield Reason("alarm", f"{level}, above its alarm limit of {limit.alarm:g}", key)
        elif limit.warning and value > limit.warning:
            yield Reason("warning", f"{level}, above its warning limit of {limit.warning:g}", key)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
