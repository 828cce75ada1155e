"""Which tooth counts and speeds to believe: the data set's, or those that its vibration shows."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.quality import SignalSpec, prepare
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import RecordingError
from sfd_core.features.signal import Signal
from sfd_core.features.speed.discovery import find_gear_pair, find_speed, find_speeds, follow
from sfd_core.features.speed.resolve import SpeedPlan
from sfd_core.storage.codec import decode, to_json

_SAMPLE, _SAMPLE_SECONDS = 24, 2  # recordings to look at, and how much of each


def identify_machine(
    dataset: Dataset, training: pd.DataFrame, spec: SignalSpec, cache: Cache
) -> tuple[Drivetrain, SpeedPlan | None]:
    """The drivetrain and its speeds: as stated, or else as the vibration shows them."""
    drawn, stated = dataset.setup.drivetrain, training["rpm"].dropna()
    # Not the extremes: one mistyped speed must not decide the window.
    low, high = stated.quantile([0.03, 0.97], interpolation="nearest").tolist()
    plan = SpeedPlan((low, high), tracks=True) if len(stated) else None
    if dataset.setup.tacho and (drawn.stages or not plan):
        return drawn, plan or SpeedPlan(None, tracks=True)
    signals, rpm = _sample(dataset, training.loc[stated.index] if plan else training, spec)
    if not signals:
        return drawn, plan
    per_rpm, ones = 1 / 60 / spec.sample_rate, np.ones(len(signals))

    def fits(drivetrain: Drivetrain, found_rpm: float) -> bool:
        speeds = (rpm if plan else found_rpm * ones) * per_rpm
        return bool(follow(signals, drivetrain.mesh_orders, speeds))

    def found(drivetrain: Drivetrain, found_rpm: float) -> tuple[Drivetrain, SpeedPlan]:
        return drivetrain, plan or SpeedPlan((found_rpm, found_rpm), not drawn.stages, tracks=True)

    def varied() -> SpeedPlan | None:
        """Each recording's own speed, where no mesh gives one that all have in common."""
        if not (drawn.stages or drawn.bearings):  # nothing would tell a shaft from its harmonics
            return None
        speeds = find_speeds(signals, drawn.mesh_orders, spec.sample_rate)
        rounded = None if speeds is None else np.round(speeds / per_rpm, -1)
        return None if rounded is None else SpeedPlan((rounded.min(), rounded.max()), tracks=True)

    if drawn.stages and plan and fits(drawn, 0):
        return drawn, plan
    # A finding stands for as long as it fits: a new one would outdate every cached feature.
    key = cache_key("drivetrain", str(dataset.folder), spec, bool(plan))
    if (known := cache.get([key]).get(key)) and fits(*(earlier := decode(json.loads(known)))):
        return found(*earlier)
    drivetrain, found_rpm = drawn, 0.0
    if plan or not drawn.stages:
        pair = find_gear_pair(signals, rpm * per_rpm if plan else None)
        # Stated teeth give way only to a clear mesh that contradicts them.
        if not pair or (drawn.stages and pair.mesh_order == drawn.mesh_orders[0]):
            return drawn, plan or varied()
        drivetrain = replace(drawn.first_stages(1), stages=(pair,))
    if not plan:
        if not (speed := find_speed(signals, drivetrain.mesh_orders, ones)):
            return (drawn, plan) if (plan := varied()) else (drawn.first_stages(0), None)
        found_rpm = float(round(speed / per_rpm))
    cache.put({key: to_json((drivetrain, found_rpm)).encode()})
    return found(drivetrain, found_rpm)


def _sample(
    dataset: Dataset, rows: pd.DataFrame, spec: SignalSpec
) -> tuple[list[Signal], np.ndarray]:
    """The start of a few recordings of each class, and their stated speeds."""
    signals, rpm = [], []
    each = max(_SAMPLE // rows["faults"].nunique(), 1)
    for row in rows.sort_values("signal_id").groupby("faults").head(each).itertuples():
        with suppress(RecordingError):
            vibration = prepare(dataset.read(row), spec).vibration
            signals.append(Signal(vibration[:, : round(_SAMPLE_SECONDS * spec.sample_rate)].copy()))
            rpm.append(row.rpm)
    return signals, np.array(rpm)
