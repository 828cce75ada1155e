"""The overall levels that vibration standards and fixed limits speak of."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sfd_core.data.measurement import Measurement
from sfd_core.features.signal import FADE, Signal
from sfd_core.features.window import Curve, Window
from sfd_core.threads import on_threads

type Band = tuple[float, float]

LEVELS = ("rms", "peak", "band rms", "integrated rms")
_BAND_HZ, _SLOW_BAND_HZ, _SLOW_RPM = (10, 1000), (2, 1000), 600  # of velocity, as in ISO 20816
_LONGEST_SECONDS = 4  # of a stretch: long enough to resolve 2 Hz, and short enough for the memory
_TAPER_LOSS = 1 - 2 * (5 / 8) * FADE  # the share of the power that the faded ends leave


def overall_levels(window: Window) -> Iterator[Curve]:
    """The model's view, without hum or a knock. Fixed limits go by `recorded_levels`."""
    levels = _squares(window.vibration, window.spectrum, window.sample_rate, _BAND_HZ)
    yield Curve("overall", LEVELS, levels, kind="overall")


def recorded_levels(measurement: Measurement, band: Band, threads: int = 1) -> np.ndarray:
    """The squares of `LEVELS`, (channels, 4), over every sample that the sensors gave."""
    recorded = measurement.as_recorded

    def of_stretch(part: slice) -> np.ndarray:
        x = recorded.cut(part).vibration
        return _squares(x, Signal(x).spectrum, recorded.sample_rate, band)

    return combined(np.array(on_threads(of_stretch, stretches(recorded), threads)))


def combined(squares: np.ndarray) -> np.ndarray:
    """From the levels of equally long stretches, (stretches, channels, 4), to those of all."""
    return np.where(np.equal(LEVELS, "peak"), squares.max(axis=0), squares.mean(axis=0))


def stretches(measurement: Measurement) -> list[slice]:
    """Equally long, with no gap or overlap."""
    n = measurement.shape[-1]
    count = math.ceil(n / (_LONGEST_SECONDS * measurement.sample_rate))
    return [slice(*ends) for ends in pairwise(n * at // count for at in range(count + 1))]


def velocity_band(rpm: float) -> Band:
    """In Hz. It starts lower for a slow machine, whose shaft line would lie below it."""
    return _SLOW_BAND_HZ if rpm < _SLOW_RPM else _BAND_HZ


def _squares(x: np.ndarray, spectrum: np.ndarray, sample_rate: float, band: Band) -> np.ndarray:
    """The last two levels cover the band, as measured and integrated over time."""
    step, (low, high) = sample_rate / 2 / (spectrum.shape[-1] - 1), band
    bins = np.arange(np.ceil(low / step), min(high / step + 1e-9, spectrum.shape[-1])).astype(int)
    power = np.abs(spectrum[:, bins]).astype(float) ** 2 / _TAPER_LOSS
    integrated = power @ (2 * np.pi * step * bins) ** -2.0
    levels = np.vecdot(x, x) / x.shape[-1], np.maximum(x.max(axis=-1), -x.min(axis=-1)) ** 2
    return np.column_stack([*levels, power.sum(axis=-1), integrated])
