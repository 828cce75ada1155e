"""Valid vibration in a model's signal units and rate, and the windows that are cut from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_RESAMPLED_WHOLE = 1 << 20  # samples; a longer recording is resampled window by window
_MARGIN = 2048  # resampled with a window, so that the ringing at the cut has died away within it


@dataclass(frozen=True, eq=False)
class Stretch:
    """Valid vibration, (channels, n), without its offset, in a spec's signal units and rate."""

    vibration: np.ndarray
    tacho: np.ndarray | None
    sample_rate: float
    stated_rpm: float | None


class Measurement:
    """A whole recording. It shares the recording's memory, and converts only what is cut from it.

    Asking for its `vibration` converts all of it, which takes 8 bytes a sample.
    """

    def __init__(
        self,
        channels: Sequence[np.ndarray],
        factors: Sequence[float],
        tacho: np.ndarray | None,
        length: int,
        sample_rate: float,
        stated_rpm: float | None,
    ) -> None:
        self.sample_rate, self.stated_rpm = sample_rate, stated_rpm
        self._length, self._factors, self._recorded = length, factors, channels
        self._offsets = [channel.mean(dtype=float) for channel in channels]
        self._channels = [_Resampled(channel, length) for channel in channels]
        self._tacho = None if tacho is None else _Resampled(tacho, length)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self._channels), self._length

    @cached_property
    def vibration(self) -> np.ndarray:
        return self.cut(slice(None)).vibration

    @cached_property
    def tacho(self) -> np.ndarray | None:
        return self._tacho.between(0, self._length) if self._tacho else None

    @property
    def as_recorded(self) -> Measurement:
        """The vibration at the recording's own sample rate."""
        if (length := len(self._recorded[0])) == self._length:
            return self
        rate = self.sample_rate * length / self._length
        return Measurement(self._recorded, self._factors, None, length, rate, self.stated_rpm)

    def cut(self, part: slice) -> Stretch:
        start, stop, _ = part.indices(self._length)
        vibration = np.empty((len(self._channels), stop - start))
        for at, row in enumerate(vibration):
            np.subtract(self._channels[at].between(start, stop), self._offsets[at], out=row)
            row *= self._factors[at]
        tacho = self._tacho.between(start, stop) if self._tacho else None
        return Stretch(vibration, tacho, self.sample_rate, self.stated_rpm)


class _Resampled:
    """A channel at the rate that gives it this length."""

    def __init__(self, x: np.ndarray, length: int) -> None:
        self.x = _resample(x, length) if len(x) <= _RESAMPLED_WHOLE else x
        self.length = length

    def between(self, start: int, stop: int) -> np.ndarray:
        """In double precision. A window that is resampled alone may lie half a sample off."""
        if len(self.x) == self.length:
            return np.asarray(self.x[start:stop], float)
        first, last = max(start - _MARGIN, 0), min(stop + _MARGIN, self.length)
        step = len(self.x) / self.length
        around = _resample(self.x[round(first * step) : round(last * step)], last - first)
        return around[start - first : stop - first]


def _resample(x: np.ndarray, length: int) -> np.ndarray:
    """Cut the spectrum: unlike a filter, this leaves the band flat right up to its edge."""
    if length == len(x):
        return x
    spectrum = np.fft.rfft(np.asarray(x, float), norm="forward")
    return np.fft.irfft(spectrum[: length // 2 + 1], length, norm="forward")
