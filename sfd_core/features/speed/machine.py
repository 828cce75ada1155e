"""The speeds of a data set: as it states them, or else as its described parts show them."""

from contextlib import suppress

import numpy as np
import pandas as pd

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.quality import SignalSpec, prepare
from sfd_core.errors import RecordingError
from sfd_core.features.signal import Signal
from sfd_core.features.speed.discovery import find_speed, find_speeds, meshes_at
from sfd_core.features.speed.resolve import SpeedPlan

_SAMPLE, _SAMPLE_SECONDS = 24, 2  # recordings to look at, and how much of each


def plan_speed(
    dataset: Dataset, training: pd.DataFrame, spec: SignalSpec, cache: Cache
) -> SpeedPlan | None:
    """None if the speed stays unknown."""
    drivetrain, stated = dataset.setup.drivetrain, training["rpm"].dropna()
    if len(stated):
        # Not the extremes: one mistyped speed must not decide the window.
        low, high = stated.quantile([0.03, 0.97], interpolation="nearest").tolist()
        return SpeedPlan((low, high))
    if dataset.setup.tacho:
        return SpeedPlan(None)
    # Without a described part, nothing would tell a shaft from its harmonics.
    if not (drivetrain.stages or drivetrain.bearings or any(o.shaft for o in drivetrain.orders)):
        return None
    if not (signals := _sample(dataset, training, spec)):
        return None
    meshes, to_rpm = drivetrain.meshes, 60 * spec.sample_rate
    if meshes:
        # A finding stands for as long as it fits: a new one would outdate every cached feature.
        key = cache_key("speed", str(dataset.folder), spec)
        rpm = float(cache.get([key]).get(key, 0))
        if not meshes_at(signals, meshes, rpm / to_rpm):
            rpm = float(round(find_speed(signals, meshes) * to_rpm))
            cache.put({key: str(rpm).encode()})
        if rpm:
            return SpeedPlan((rpm, rpm))
    if (speeds := find_speeds(signals, meshes, spec.sample_rate)) is None:
        return None
    rounded = np.round(speeds * to_rpm, -1)
    return SpeedPlan((rounded.min(), rounded.max()))


def _sample(dataset: Dataset, rows: pd.DataFrame, spec: SignalSpec) -> list[Signal]:
    """The start of a few recordings of each class."""
    signals, each = [], max(_SAMPLE // rows["faults"].nunique(), 1)
    for row in rows.sort_values("signal_id").groupby("faults").head(each).itertuples():
        with suppress(RecordingError):
            vibration = prepare(dataset.read(row), spec).vibration
            signals.append(Signal(vibration[:, : round(_SAMPLE_SECONDS * spec.sample_rate)].copy()))
    return signals
