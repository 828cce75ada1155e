"""Levels in physical units, and the fixed limits of dataset.toml."""

from collections.abc import Iterator, Sequence

import numpy as np

from sfd_core.data.limits import OVERALL, Limit, Limits
from sfd_core.data.quality import SignalSpec
from sfd_core.data.signal.units import conversion
from sfd_core.decision.verdict import Check, Levels, Reason
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import DatasetError
from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import Features
from sfd_core.features.signal import TOP


def require_measurable(
    limits: Limits | None, extractor: Extractor, drawn: Drivetrain | None = None
) -> None:
    """Raises DatasetError for a limit that this model could not apply.

    `drawn` is the drawing that the limits were written for, if that may have changed since.
    """
    spec = extractor.spec
    for key, limit in limits.by_name().items() if limits else ():
        channels = _channels(key, limit, spec)
        if key == "velocity_rms" and not any(
            (unit := spec.signal_units[at]) and conversion(unit, to)
            for at in channels
            for to in ("mm/s²", "mm/s")
        ):
            raise DatasetError(
                "the limit on velocity_rms needs a model of signals in a known unit of "
                "acceleration or velocity: add signal_unit to dataset.toml, and train"
            )
        if key in OVERALL:
            continue
        if not len(_columns(key, extractor)):
            raise DatasetError(
                f"the limit on {key} needs a model that measures it: train with preset auto, at a "
                "known speed, on recordings of at least two turns of its shaft"
            )
        fastest = extractor.speed and extractor.speed.rpm_range and extractor.speed.rpm_range[1]
        part = extractor.drivetrain.limitable[key.casefold()]
        meant = (drawn or extractor.drivetrain).limitable[key.casefold()]
        if not np.allclose((part.order, part.hz, part.width), (meant.order, meant.hz, meant.width)):
            raise DatasetError(
                f"the limit on {key} cannot be applied, since dataset.toml has moved {key} after "
                "the model was trained: train again"
            )
        if (hz := part.frequency(fastest or 0) * (1 + part.width)) > TOP * spec.sample_rate / 2:
            raise DatasetError(
                f"the limit on {key} cannot be applied: it reaches {hz:,.0f} Hz, which is too high "
                f"for a sample rate of {spec.sample_rate:,.0f} Hz"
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
    features: Features, extractor: Extractor, limits: Limits | None
) -> Iterator[Check | Reason]:
    """A check for each alarm limit, and a reason for each level above an alarm or a warning."""
    spec = extractor.spec
    levels = overall_levels(features, spec) if limits else []
    for key, limit in limits.by_name().items() if limits and levels else ():
        if key in OVERALL:
            values = [getattr(each, key) or 0 for each in levels]
        else:
            squares = features.values[:, _columns(key, extractor)].mean(axis=0)
            values = [_rounded(each) for each in np.sqrt(squares).tolist()]
        at = max(_channels(key, limit, spec), key=values.__getitem__)
        value, unit = values[at], "mm/s" if key == "velocity_rms" else spec.signal_units[at]
        what = f"{OVERALL[key]} of" if key in OVERALL else f"RMS of {key} in"
        level = f"the {what} {spec.channel_names[at]} is {value:.3g} {unit}".strip()
        if limit.alarm:
            yield Check(key, value, limit.alarm, unit)
        if limit.alarm and value > limit.alarm:
            yield Reason("alarm", f"{level}, above its alarm limit of {limit.alarm:g}", key)
        elif limit.warning and value > limit.warning:
            yield Reason("warning", f"{level}, above its warning limit of {limit.warning:g}", key)


def _channels(key: str, limit: Limit, spec: SignalSpec) -> Sequence[int]:
    if limit.channel:
        return [spec.channel_of(f"[limits] {key}", limit.channel)]
    return range(spec.n_channels)


def _columns(key: str, extractor: Extractor) -> np.ndarray:
    """The mean square of a named order or a mesh in each channel; none if it is not measured."""
    part = extractor.drivetrain.limitable.get(key.casefold())
    return (
        extractor.schema.indicators(part.name, "line", "mesh fundamental") if part else np.empty(0)
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
