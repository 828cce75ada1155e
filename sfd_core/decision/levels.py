"""Overall levels in physical units, and the fixed limits of dataset.toml."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sfd_core.data.quality import SignalSpec
from sfd_core.data.signal.units import conversion
from sfd_core.features.schema import Features


@dataclass(frozen=True)
class Levels:
    """One channel's overall levels, as it was recorded: with any hum or knock.

    Attributes
    ----------
    channel : str
    rms, peak : float
        In `signal_unit`, which is "" where it is not known.
    velocity_rms : float or None
        In mm/s, from 10 to 1,000 Hz, or from 2 Hz below 600 rpm. It needs a known unit of
        acceleration or velocity.
    """

    channel: str
    signal_unit: str
    rms: float
    peak: float
    velocity_rms: float | None


def gives_velocity(unit: str) -> bool:
    return bool(unit and (conversion(unit, "mm/s²") or conversion(unit, "mm/s")))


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


def limits_exceeded(levels: list[Levels], spec: SignalSpec) -> Iterator[tuple[bool, str]]:
    """For each level above a fixed limit: whether that is the alarm limit, and a sentence."""
    for key, title in {"rms": "RMS", "peak": "peak", "velocity_rms": "velocity RMS"}.items():
        if not (levels and (limit := getattr(spec.setup.limits, key, None))):
            continue
        worst = max(levels, key=lambda each: getattr(each, key) or 0)
        value, unit = (
            getattr(worst, key) or 0,
            "mm/s" if key == "velocity_rms" else worst.signal_unit,
        )
        alarm = bool(limit.alarm and value >= limit.alarm)
        if alarm or (limit.warning and value >= limit.warning):
            name, bound = ("alarm", limit.alarm) if alarm else ("warning", limit.warning)
            level = f"the {title} of {worst.channel} is {value:.3g} {unit}".strip()
            yield alarm, f"{level}, above its {name} limit of {bound:g}"


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
