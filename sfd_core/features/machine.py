"""Which tooth counts and speeds to believe: the data set's, or those that its vibration shows."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset import Dataset
from sfd_core.data.quality import SignalSpec, prepare
from sfd_core.errors import RecordingError
from sfd_core.features.discovery import find_gear_pair, find_speed, follow
from sfd_core.features.gears import GearPairs, mesh_orders

_SAMPLE, _SAMPLE_SECONDS = 24, 2  # recordings to look at, and how much of each


def machine(
    dataset: Dataset, training: pd.DataFrame, spec: SignalSpec, cache: Cache
) -> tuple[GearPairs, tuple[float, float] | None]:
    """The gear pairs and the range of speeds: as stated, or else as the vibration shows them."""
    pairs, stated = dataset.setup.gear_pairs, training["rpm"].dropna()
    # Not the extremes: one mistyped speed must not decide the window.
    low, high = stated.quantile([0.03, 0.97], interpolation="nearest").tolist()
    rpm_range = (low, high) if len(stated) else None
    if dataset.setup.tacho and (pairs or not rpm_range):
        return pairs, rpm_range
    rows = training.loc[stated.index] if rpm_range else training
    signals, rpm = _sample(dataset, rows, spec)
    if not signals:
        return pairs, rpm_range
    per_rpm, ones = 1 / 60 / spec.sample_rate, np.ones(len(signals))

    def fits(pairs: GearPairs, common: float) -> bool:
        return bool(
            follow(signals, mesh_orders(pairs), (rpm if rpm_range else common * ones) * per_rpm)
        )

    if pairs and rpm_range and fits(pairs, 0):
        return pairs, rpm_range
    # A finding stands for as long as it fits: a new one would outdate every cached feature.
    key = cache_key("machine", str(dataset.folder), spec, bool(rpm_range))
    if remembered := cache.get([key]).get(key):
        found, common = TypeAdapter(tuple[GearPairs, float]).validate_json(remembered)
        if fits(found, common):
            return found, rpm_range or (common, common)
    common = 0.0
    if rpm_range or not pairs:
        pair = find_gear_pair(signals, rpm * per_rpm if rpm_range else None)
        # Stated teeth give way only to a clear mesh that contradicts them.
        if not pair or (pairs and pair[0] == pairs[0][0]):
            return pairs, rpm_range
        pairs = (pair,)
    if not rpm_range:
        if not (speed := find_speed(signals, mesh_orders(pairs), ones)):
            return (), None
        common = float(round(speed / per_rpm))
    cache.put({key: json.dumps([pairs, common]).encode()})
    return pairs, rpm_range or (common, common)


def _sample(
    dataset: Dataset, rows: pd.DataFrame, spec: SignalSpec
) -> tuple[list[np.ndarray], np.ndarray]:
    """The start of a few recordings of each class, and their stated speeds."""
    signals, rpm = [], []
    each = max(_SAMPLE // rows["faults"].nunique(), 1)
    for row in rows.sort_values("signal_id").groupby("faults").head(each).itertuples():
        with suppress(RecordingError):
            vibration = prepare(dataset.read(row), spec).vibration
            signals.append(vibration[:, : round(_SAMPLE_SECONDS * spec.sample_rate)].copy())
            rpm.append(row.rpm)
    return signals, np.array(rpm)
