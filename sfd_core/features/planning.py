"""How to cut and analyse a data set's recordings, decided on its training rows alone."""

import json
import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset import Dataset
from sfd_core.data.quality import SignalSpec, prepare
from sfd_core.errors import DatasetError, RecordingError, SfdError
from sfd_core.features.discovery import find_gear_pair, find_speed, follow
from sfd_core.features.extractor import FAMILIES, Extractor
from sfd_core.features.gears import GearPairs, mesh_orders
from sfd_core.settings import Settings

_SECONDS = 2
_TURNS = 8  # of the slowest gear, for its synchronous average
_FEWEST_TURNS = 2
_FEWEST_SAMPLES = 512
_SAMPLE = 24  # recordings, to find what the data set does not state
_SHORTEST = 0.9  # the share of a window that can still be judged


def plan_extractor(
    dataset: Dataset, training: pd.DataFrame, settings: Settings, cache: Cache | None = None
) -> Extractor:
    """The extractor for these surveyed rows, with the first of the settings' wavelets."""
    if unknown := set(settings.families) - set(FAMILIES):
        raise SfdError(f"there is no feature family {min(unknown)!r}: choose {', '.join(FAMILIES)}")
    spec = SignalSpec.from_survey(dataset.setup, training)
    lengths = training["n_samples"] * spec.sample_rate / training["sample_rate"]
    # A few short files must not shorten the window for all, but no class may be lost.
    by_class = lengths.groupby(training["faults"]).quantile(0.5, interpolation="lower")
    length = min(lengths.quantile(0.1, interpolation="higher"), by_class.min())
    if length < _FEWEST_SAMPLES:
        raise DatasetError(
            f"recordings of {length:.0f} samples are too short to learn from: "
            f"{_FEWEST_SAMPLES} are needed"
        )
    wants_shaft = bool({"orders", "envelopes", "gears"} & set(settings.families))
    pairs, rpm_range = (
        _machine(dataset, training, spec, cache or Cache()) if wants_shaft else ((), None)
    )
    follows_shaft = wants_shaft and bool(rpm_range or dataset.setup.tacho)
    turns = [max(pair) / order for pair, order in zip(pairs, mesh_orders(pairs), strict=True)]
    periods = np.maximum.accumulate(turns) * 60 / (rpm_range[0] if rpm_range else math.inf)

    seconds = max(_SECONDS, math.ceil(_TURNS * max(periods, default=0)))
    window = settings.window_samples or round(seconds * spec.sample_rate)
    if length < _SHORTEST * window:
        step = 10 ** (int(math.log10(length)) - 1)  # so that new files seldom change the window
        window = int(length // step * step)
    return Extractor(
        replace(spec, min_samples=math.ceil(_SHORTEST * window)),
        settings.families,
        window,
        settings.wavelets[0],
        settings.levels[0],
        follows_shaft,
        pairs[: np.count_nonzero(periods * _FEWEST_TURNS * spec.sample_rate <= window)],
        rpm_range,
        guessed=bool(pairs)
        and not dataset.setup.gear_pairs
        and training["rpm"].isna().all().item(),
    )


def _machine(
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
            signals.append(vibration[:, : round(_SECONDS * spec.sample_rate)].copy())
            rpm.append(row.rpm)
    return signals, np.array(rpm)
