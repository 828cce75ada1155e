"""A vibration analyser's views of one window, at full resolution and in the signal's own unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from sfd_core.features.floor import FLOOR_BLOCKS, floor_of
from sfd_core.features.orders import LINE_REACH
from sfd_core.features.signal import TOP, fast_length
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.window import Window

_BANDS = [(TOP / 56, TOP / 7), *((TOP * i / 8, TOP * (i + 2) / 8) for i in range(7))]
_CLEAR = 3.5  # times the median amplitude nearby; noise gets there in one bin of 5,000
_LINE_BINS = 3  # over which a line's power spreads
_NEARBY = 80  # bins either way
_MAP_TURNS, _MAP_ROWS = 6, 40  # a row of six turns resolves the sidebands of a shaft half as fast
_RUN_UP = 0.05  # the logarithm of the highest speed over the lowest


@dataclass(frozen=True, eq=False)
class Lines:
    """An RMS amplitude spectrum from 0 on. It has two bins a line, so a peak reads within 4 %."""

    amplitude: np.ndarray
    step: float

    @classmethod
    def of(cls, signal: np.ndarray, span: float) -> Self:
        """Of a signal that lasts `span` turns or seconds, under a Hann window."""
        n = len(signal)
        tapered = (signal - signal.mean()) * np.hanning(n + 1)[:-1]
        return cls(np.abs(fft.rfft(tapered, 2 * n)) * np.sqrt(8) / n, 0.5 / span)

    @property
    def end(self) -> float:
        return (len(self.amplitude) - 1) * self.step

    def between(self, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
        bins = self._bins(low, high)
        return bins * self.step, self.amplitude[bins]

    def peak(self, centre: float, reach: float = 0) -> tuple[float, float]:
        """The place and height of the highest bin within `reach`, or at least one bin, of here."""
        reach = max(reach, self.step)
        x, y = self.between(centre - reach, centre + reach)
        return float(x[y.argmax()]), float(y.max())

    def rms(self, centre: float, reach: float = 0) -> float:
        """Of everything within `reach`, or at least one line's width, of here."""
        reach = max(reach, 2 * LINE_REACH * self.step)
        y = self.between(centre - reach, centre + reach)[1]
        return float(np.linalg.norm(y) / np.sqrt(_LINE_BINS))

    def prominence(self, centre: float, reach: float = 0) -> float:
        """That height as a multiple of the median around it."""
        around = self.between(centre - _NEARBY * self.step, centre + _NEARBY * self.step)[1]
        return self.peak(centre, reach)[1] / (float(np.median(around)) + 1e-30)

    def stands_out(self, centre: float, reach: float = 0) -> bool:
        return self.prominence(centre, reach) > _CLEAR

    def _bins(self, low: float, high: float) -> np.ndarray:
        first, last = np.clip(
            np.round([low / self.step, high / self.step]), 1, self.end / self.step
        )
        return np.arange(int(first), int(last) + 1)


@dataclass(frozen=True, eq=False)
class Envelope:
    """The envelope spectrum of one band of one channel."""

    lines: Lines
    channel: int
    band: str
    whitened: bool


@dataclass(frozen=True, eq=False)
class Analyser:
    """Its axis is in orders of the input shaft, or in Hz where the speed is not known."""

    window: Window
    start: float
    """In seconds from the start of the recording."""

    @property
    def seconds(self) -> float:
        return self.window.vibration.shape[-1] / self.window.sample_rate

    @property
    def axis(self) -> str:
        return "order of the input shaft" if self.window.angle else "Hz"

    @property
    def hertz(self) -> float:
        """Of one unit on the axis."""
        return self._angle.turns_per_sample * self.window.sample_rate

    @property
    def top(self) -> float:
        """Where the usable band ends on the axis."""
        return TOP * self.window.sample_rate / 2 / self.hertz

    def place(self, x: float) -> str:
        hertz = f"{x * self.hertz:,.1f} Hz"
        return f"order {x:.{2 + (x < 1)}f} ({hertz})" if self.window.angle else hertz

    def spectrum(self, channel: int) -> Lines:
        return self._spectra[channel]

    def in_hertz(self) -> Analyser:
        """The same window without its angle."""
        window = self.window
        bare = Window(window.vibration, window.sample_rate, window.wavelet, window.level)
        return Analyser(bare, self.start)

    @cached_property
    def envelopes(self) -> list[Envelope]:
        """Of each band and channel: as recorded, and whitened, which takes the gears' lines out."""
        return [*self._envelopes(whitened=False), *self._envelopes(whitened=True)]

    def band_envelope(self, channel: int, low: float, high: float) -> np.ndarray:
        """The amplitude between two frequencies in Hz, at each sample."""
        signal = self.window.vibration[channel]
        hertz = fft.rfftfreq(len(signal), 1 / self.window.sample_rate)
        band = np.where((low <= hertz) & (hertz <= high), 2 * fft.rfft(signal), 0)
        return np.abs(fft.ifft(band, len(signal)))

    def synchronous_average(self, order: float, points: int) -> tuple[np.ndarray, int]:
        """(channels, points) over one period of this order, and the number of periods."""
        turns = self._angle.resample(self.window.vibration, order, points)
        return turns.mean(axis=1), turns.shape[1]

    @property
    def runs_up(self) -> bool:
        """Whether the speed changes so much, either way, that a spectrum in Hz is smeared."""
        return self._angle.sweep > _RUN_UP

    def order_map(self, channel: int) -> tuple[list[Lines], np.ndarray, np.ndarray]:
        """Spectra of a few turns each, with the time and the speed of each."""
        signal, turns = self._warped[channel], self._angle.total_turns
        span = min(_MAP_TURNS, turns / 2)
        length = int(len(signal) * span / turns)
        firsts = np.linspace(0, len(signal) - length, min(_MAP_ROWS, int(3 * turns / span)))
        begins = self._angle.turns[0] + firsts / len(signal) * turns
        early, late = self._seconds_at(begins), self._seconds_at(begins + span)
        rows = [Lines.of(signal[int(first) :][:length], span) for first in firsts]
        return rows, self.start + (early + late) / 2, span / (late - early) * 60

    def _envelopes(self, whitened: bool) -> Iterator[Envelope]:
        spectrum = fft.rfft(self._warped, norm="forward")
        bins = spectrum.shape[-1]
        if whitened:
            power = np.abs(spectrum) ** 2
            floor = floor_of(power, bins // FLOOR_BLOCKS)
            spectrum = spectrum / np.sqrt(np.maximum(power, 2 * floor) + 1e-36)
        for low, high in _BANDS:
            band = 2 * spectrum[:, int(low * bins) : int(high * bins) + 2]
            envelopes = np.abs(fft.ifft(band, fast_length(2 * band.shape[-1]), norm="forward"))
            for channel, envelope in enumerate(envelopes):
                scaled = envelope / (envelope.mean() + 1e-30) if whitened else envelope
                lines = Lines.of(scaled, self._angle.total_turns)
                yield Envelope(lines, channel, self.window.hertz(low, high), whitened)

    def _seconds_at(self, turns: np.ndarray) -> np.ndarray:
        return np.interp(turns, self._angle.turns, self._angle.positions) / self.window.sample_rate

    @cached_property
    def _angle(self) -> ShaftAngle:
        # On a shaft that turns once a second, an order is a hertz.
        n, rate = self.window.vibration.shape[-1], self.window.sample_rate
        return self.window.angle or ShaftAngle.steady(1 / rate, n)

    @cached_property
    def _spectra(self) -> list[Lines]:
        return [Lines.of(channel, self._angle.total_turns) for channel in self._warped]

    @cached_property
    def _warped(self) -> np.ndarray:
        return self._angle.warp(self.window.vibration, fast_length(self._angle.total_samples))
