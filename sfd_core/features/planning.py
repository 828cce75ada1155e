"""How to cut and analyse a data set's recordings, decided on its training rows alone."""

import math
from dataclasses import replace

import pandas as pd

from sfd_core.data.cache import Cache
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.quality import SignalSpec, widely_reached
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import DatasetError
from sfd_core.features.extractor import FAMILIES, Extractor
from sfd_core.features.speed.machine import plan_speed
from sfd_core.features.window import needs_of

_SECONDS = 2
_TURNS = 8  # of the slowest gear, for its synchronous average
_FEWEST_TURNS = 2
_FEWEST_SAMPLES = 512
_LONGEST = 1.6
_SHORTEST = 0.9  # the share of a window that can still be judged


def plan_extractor(
    dataset: Dataset,
    training: pd.DataFrame,
    cache: Cache,
    *,
    families: tuple[str, ...],
    window: int | None,
    wavelet: str,
    level: int,
) -> Extractor:
    """The extractor for these surveyed rows. Without a `window`, the machine decides its length."""
    spec = SignalSpec.from_survey(dataset.setup, training)
    lengths = training["n_samples"] * spec.sample_rate / training["sample_rate"]
    length = widely_reached(lengths, training["faults"])
    if length < _FEWEST_SAMPLES:
        raise DatasetError(
            f"recordings of {length:.0f} samples are too short to learn from: "
            f"{_FEWEST_SAMPLES} are needed"
        )
    drivetrain, speed = Drivetrain(), None
    if any(needs_of(FAMILIES[name]) for name in families):
        drivetrain, speed = spec.drivetrain, plan_speed(dataset, training, spec, cache)
    slowest_rpm = speed.rpm_range[0] if speed and speed.rpm_range else math.inf
    periods = [60 / slowest_rpm / link.slowest for link in drivetrain.links]

    seconds = max(_SECONDS, math.ceil(_TURNS * max(periods, default=0)))
    stated_window, window = window, window or round(seconds * spec.sample_rate)
    step = 10 ** (int(math.log10(length)) - 1)  # so that new files seldom change the window
    if length < _SHORTEST * window:
        window = int(length // step * step)
    shortest = math.ceil(_SHORTEST * window)
    if speed and not stated_window and window < length <= _LONGEST * window:
        window = int(length // step * step)  # one long window shows fainter lines than two short
    # Gears can only be followed by their angle, and over whole turns.
    slow = [
        link.slowest
        for link, period in zip(drivetrain.links, periods, strict=True)
        if not speed or period * _FEWEST_TURNS * spec.sample_rate > window
    ]
    drivetrain = replace(drivetrain, too_slow=max(slow, default=0))
    spec = replace(spec, min_samples=shortest)
    extractor = Extractor(
        spec,
        families,
        window,
        wavelet,
        level,
        speed,
        drivetrain,
        cleans="floor" in families,  # a knock or hum would pass for a rise of the spectra
    )
    if not extractor.curves:
        raise DatasetError(
            f"the feature families {', '.join(families)} need a speed or tooth counts: state rpm "
            "and gear_pairs in dataset.toml"
        )
    return extractor
