"""How to cut and analyse a data set's recordings, decided on its training rows alone."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from sfd_core.data.cache import Cache
from sfd_core.data.dataset import Dataset
from sfd_core.data.quality import SignalSpec, widely_reached
from sfd_core.errors import DatasetError, SfdError
from sfd_core.features.extractor import FAMILIES, Extractor
from sfd_core.features.gears import gear_periods
from sfd_core.features.machine import machine
from sfd_core.settings import Settings

_SECONDS = 2
_TURNS = 8  # of the slowest gear, for its synchronous average
_FEWEST_TURNS = 2
_FEWEST_SAMPLES = 512
_SHORTEST = 0.9  # the share of a window that can still be judged


def plan_extractor(
    dataset: Dataset, training: pd.DataFrame, settings: Settings, cache: Cache | None = None
) -> Extractor:
    """The extractor for these surveyed rows, with the first of the settings' wavelets."""
    if unknown := set(settings.families) - set(FAMILIES):
        raise SfdError(f"there is no feature family {min(unknown)!r}: choose {', '.join(FAMILIES)}")
    spec = SignalSpec.from_survey(dataset.setup, training)
    lengths = training["n_samples"] * spec.sample_rate / training["sample_rate"]
    length = widely_reached(lengths, training["faults"])
    if length < _FEWEST_SAMPLES:
        raise DatasetError(
            f"recordings of {length:.0f} samples are too short to learn from: "
            f"{_FEWEST_SAMPLES} are needed"
        )
    wants_shaft = bool({"orders", "envelopes", "gears"} & set(settings.families))
    pairs, rpm_range = (
        machine(dataset, training, spec, cache or Cache()) if wants_shaft else ((), None)
    )
    follows_shaft = wants_shaft and bool(rpm_range or dataset.setup.tacho)
    turns = gear_periods(pairs)
    periods = np.maximum.accumulate(turns) * 60 / (rpm_range[0] if rpm_range else math.inf)

    seconds = max(_SECONDS, math.ceil(_TURNS * max(periods, default=0)))
    window = settings.window_samples or round(seconds * spec.sample_rate)
    if length < _SHORTEST * window:
        step = 10 ** (int(math.log10(length)) - 1)  # so that new files seldom change the window
        window = int(length // step * step)
    nothing_stated = not dataset.setup.gear_pairs and not training["rpm"].count()
    return Extractor(
        replace(spec, min_samples=math.ceil(_SHORTEST * window)),
        settings.families,
        window,
        settings.wavelets[0],
        settings.levels[0],
        follows_shaft,
        pairs[: np.count_nonzero(periods * _FEWEST_TURNS * spec.sample_rate <= window)],
        rpm_range,
        guessed=bool(pairs) and nothing_stated,
    )
