"""The overall levels that vibration standards and fixed limits speak of.

They take in every sample that the sensors gave, with equal weight. A model's features do not: they
leave out hum, knocks and what lies above the trained band.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import fft

from sfd_core.data.measurement import Measurement
from sfd_core.data.quality import MIN_SAMPLES
from sfd_core.features.families.overall import LEVELS, VELOCITY_BAND_HZ
from sfd_core.features.signal import fast_length, hann
from sfd_core.threads import on_threads

type Band = tuple[float, float]

_SLOW_RPM, _SLOW_BAND_HZ = 600, (2, VELOCITY_BAND_HZ[1])  # as in ISO 20816
_LONGEST_SECONDS = 4  # of a stretch: long enough to resolve 2 Hz, and short enough for the memory
_DRIFT_PERIODS = 2  # of the band's lowest frequency; a shorter line would follow the vibration


def velocity_band(rpm: float) -> Band:
    """In Hz. It starts lower for a slow machine, whose shaft line would lie below it."""
    return _SLOW_BAND_HZ if rpm < _SLOW_RPM else VELOCITY_BAND_HZ


def recorded_levels(measurement: Measurement, band: Band, threads: int = 1) -> np.ndarray:
    """The squares of `LEVELS`: (channels, 4)."""
    recorded = measurement.as_recorded
    found = on_threads(partial(_squares, recorded, band), stretches(recorded), threads)
    return combined(np.array(found))


def combined(squares: np.ndarray) -> np.ndarray:
    """From the levels of equally long stretches, (stretches, channels, 4), to those of all."""
    return np.where(np.equal(LEVELS, "peak"), squares.max(axis=0), squares.mean(axis=0))


def stretches(measurement: Measurement) -> list[slice]:
    """Equally long, with no gap or overlap."""
    n = measurement.shape[-1]
    count = math.ceil(n / max(_LONGEST_SECONDS * measurement.sample_rate, MIN_SAMPLES))
    return [slice(*ends) for ends in pairwise(n * at // count for at in range(count + 1))]


def _squares(recorded: Measurement, band: Band, part: slice) -> np.ndarray:
    x = recorded.cut(part).vibration
    n, size = x.shape[-1], fast_length(x.shape[-1])
    # A sine transform continues an acceleration upside down, so the velocity makes no jump at the
    # ends. It then needs no taper against leakage, which would hide whatever happens there.
    level = _without_drift(x, round(_DRIFT_PERIODS * recorded.sample_rate / band[0]))
    spectrum = fft.dst(np.hstack([level, -level[:, ::-1][:, : size - n]]), norm="ortho")
    step = recorded.sample_rate / 2 / size
    low, high = math.ceil(band[0] / step), min(math.floor(band[1] / step), size)
    power = np.square(spectrum[:, low - 1 : high], dtype=float) / size  # it has no bin for 0 Hz
    integrated = power @ (1 / np.square(2 * np.pi * step * np.arange(low, high + 1)))
    peak = np.maximum(x.max(axis=-1), -x.min(axis=-1))
    return np.column_stack([np.vecdot(x, x) / n, peak**2, power.sum(axis=-1), integrated])


def _without_drift(x: np.ndarray, reach: int) -> np.ndarray:
    """A sensor's offset wanders. Turned upside down at an end, it would make a step in the band.

    So the offset at each end is taken from a line through the nearest `reach` samples.
    """
    level, n = x.astype(np.float32), x.shape[-1]
    if 2 < reach <= n:
        weight, time = hann(reach), np.linspace(-1, 1, reach)
        at_start = weight * (1 / weight.sum() - time / (weight @ time**2))
        first, last = np.array([x[:, :reach] @ at_start, x[:, -reach:] @ at_start[::-1]], "f4")
        level -= first[:, None]
        level -= np.outer((last - first) / (n - 1), np.arange(n, dtype=np.float32))
    return level
