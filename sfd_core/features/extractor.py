"""The one path from a measurement to its features, in training and in diagnosis alike."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat

import numpy as np

from sfd_core.data.measurement import Measurement
from sfd_core.data.quality import SignalSpec
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import RecordingError
from sfd_core.features.families import bearings, gears, lines, overall, rotating, spectra, strikes
from sfd_core.features.interference import without_hum, without_knock
from sfd_core.features.levels import Band, recorded_levels, velocity_band
from sfd_core.features.schema import SPEED_SOURCES, WINDOW_FACTS, Feature, Features, Schema
from sfd_core.features.signal import Signal
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.resolve import SpeedPlan
from sfd_core.features.window import Curve, Family, Window, needs_of
from sfd_core.storage.codec import stored
from sfd_core.threads import on_threads

FAMILIES: dict[str, Family] = {
    "short entropy": spectra.short_packet_entropy,
    "spectrum": spectra.band_energy,
    "floor": spectra.noise_floor,
    "order bands": spectra.order_spectrum,
    "envelope bands": spectra.envelopes,
    "gear averages": gears.gear_averages,
    "rotating": rotating.rotating_parts,
    "strikes": strikes.tooth_strikes,
    "bearings": bearings.bearing_impacts,
    "lines": lines.named_lines,
    "overall": overall.overall_levels,
    "entropy": spectra.packet_entropy,
}
"""Stored models and caches know a family by its name: one whose values change needs a new one."""

_WORTH_THREADS = 10**6  # samples
_MOST_THREADS = 4  # each holds the spectra of one window, and all share the interpreter
_IGNORED_REST = 0.1  # of a window; a shorter rest is not worth one more

# glibc hands free memory back to the system unless it has seen a larger block freed, and each
# window would spend a quarter of its time on getting it again. So one such block is freed now.
np.empty(2**24, np.uint8)


@stored("extractor")
@dataclass(frozen=True)
class Extractor:
    """Everything that decides a recording's features."""

    spec: SignalSpec
    families: tuple[str, ...]
    window: int
    """Samples in a window; a longer recording is cut into several."""
    wavelet: str
    level: int
    speed: SpeedPlan | None
    """None if no family uses the speed, or if it is unknown."""
    drivetrain: Drivetrain
    """With those parts that a window is long enough for."""
    cleans: bool = False
    """Whether it removes a knock and mains hum. The papers take signals as they are."""

    def extract(self, measurement: Measurement) -> Features:
        n = measurement.shape[-1]
        count = max(math.ceil(n / self.window - _IGNORED_REST), 1)
        starts = [max(n - self.window, 0) * at // max(count - 1, 1) for at in range(count)]
        long = math.prod(measurement.shape) > _WORTH_THREADS
        threads = min(os.process_cpu_count() or 1, _MOST_THREADS) if long else 1
        features = Features.concatenate(
            on_threads(partial(self._row, measurement), starts, threads)
        )
        if not np.isfinite(features.values).all():
            raise RecordingError("its values are too large to be a vibration signal")
        band = self.velocity_band(measurement, features)
        levels = recorded_levels(measurement, band, threads).astype(np.float32)
        return replace(features, levels=np.tile(levels.ravel(), (count, 1)))

    def velocity_band(self, measurement: Measurement, features: Features) -> Band:
        """By the slowest speed that is stated or measured."""
        stated = measurement.stated_rpm or self.spec.setup.rpm or math.nan
        return velocity_band(np.fmin.reduce(features.rpm, initial=stated))

    def unpack(self, packed: np.ndarray) -> Features:
        """From what `Features.pack` gave."""
        return Features.unpack(packed.reshape(-1, self.packed_width), len(self.schema))

    @property
    def packed_width(self) -> int:
        """Numbers in a packed window: its features, its facts, and the channels' levels."""
        return len(self.schema) + WINDOW_FACTS + self.spec.n_channels * len(overall.LEVELS)

    @cached_property
    def curves(self) -> list[tuple[str, Curve]]:
        """Each family's curves in column order, as found on a window of noise."""
        noise = np.random.default_rng(0).normal(size=(self.spec.n_channels, self.window))
        # Fast enough for whole turns of every gear: only the names and shapes matter here.
        turns = 4 / min((link.slowest for link in self.drivetrain.watched), default=1)
        angle = ShaftAngle.steady(turns / self.window, self.window)
        return list(self._curves(self._window(noise, Signal(noise), angle if self.speed else None)))

    @cached_property
    def schema(self) -> Schema:
        return Schema(
            Feature(family, curve.kind, curve.title, point, channel, curve.part, curve.is_power, at)
            for family, curve in self.curves
            for channel in (range(self.spec.n_channels) if curve.values.ndim > 1 else [None])
            for point, at in zip(
                curve.points, curve.axis[1] if curve.axis else repeat(math.nan), strict=False
            )
        )

    def window_at(self, measurement: Measurement, start: int) -> Window:
        """The window from this sample on, as the families get it: cleaned, and with its angle."""
        window, rate = measurement.cut(slice(start, start + self.window)), self.spec.sample_rate
        recorded = Signal(window.vibration)
        signal, angle = without_knock(recorded, rate) if self.cleans else recorded, None
        if self.speed:
            angle = self.speed.resolve(window, signal, self.spec.setup.tacho, self.drivetrain)
        if self.cleans:
            signal = without_hum(
                signal, rate, *self._window(signal.samples, signal, angle).own_lines()
            )
        return self._window(
            window.vibration if signal is recorded else signal.samples, signal, angle
        )

    @np.errstate(over="ignore", invalid="ignore")  # `extract` refuses the result
    def _row(self, measurement: Measurement, start: int) -> Features:
        window, rate = self.window_at(measurement, start), self.spec.sample_rate
        angle, values = window.angle, [curve.values.ravel() for _, curve in self._curves(window)]
        return Features(
            np.concatenate(values, dtype=np.float32)[None],
            np.array([angle.turns_per_sample * 60 * rate if angle else math.nan], np.float32),
            np.array([SPEED_SOURCES.index(angle.source if angle else "unknown")], np.uint8),
            np.array([start / rate], np.float32),
            np.array([angle.sweep if angle else 0], np.float32),
            np.empty((1, 0), np.float32),  # the levels, which `extract` takes of all windows
        )

    def _window(self, samples: np.ndarray, signal: Signal, angle: ShaftAngle | None) -> Window:
        rate = self.spec.sample_rate
        return Window(samples, rate, self.wavelet, self.level, angle, self.drivetrain, signal)

    def _curves(self, window: Window) -> Iterator[tuple[str, Curve]]:
        known = {"speed if known": True, "speed": window.angle, "gears": self.drivetrain.meshes}
        for name in self.families:
            if all(known[need] for need in needs_of(FAMILIES[name])):
                yield from ((name, curve) for curve in FAMILIES[name](window))
