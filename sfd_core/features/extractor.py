"""The one path from a measurement to its features, in training and in diagnosis alike."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sfd_core.data.quality import Measurement, SignalSpec
from sfd_core.errors import RecordingError
from sfd_core.features import gears, spectra
from sfd_core.features.angle import FEWEST_TEETH, ShaftAngle, angle_from_mesh, angle_from_tacho
from sfd_core.features.window import TOP, Curve, Window

FAMILIES: dict[str, Callable[[Window], Iterator[Curve]]] = {
    "entropy": spectra.packet_entropy,
    "spectrum": spectra.band_energy,
    "floor": spectra.noise_floor,
    "orders": spectra.order_spectrum,
    "envelopes": spectra.envelopes,
    "gears": gears.gear_averages,
}
"""Stored models and caches know a family by its name: one whose values change needs a new one."""

_WORTH_THREADS = 10**6  # samples
_NOMINAL_ERROR = 1.06  # by which factor a stated speed may be off, as with a motor's slip


@dataclass(frozen=True)
class Column:
    """One feature. Column 0 of every table is the speed, which belongs to no channel."""

    family: str
    title: str
    point: str
    channel: int
    is_power: bool


@dataclass(frozen=True)
class Extractor:
    """Everything that decides a recording's features."""

    spec: SignalSpec
    families: tuple[str, ...]
    window: int
    """Samples in a window; a longer recording is cut into several."""
    wavelet: str
    level: int
    follows_shaft: bool = False
    gear_pairs: gears.GearPairs = ()
    rpm_range: tuple[float, float] | None = None
    """Where to look for the speed of a recording that states none."""
    guessed: bool = False
    """Both teeth and speed were read off the vibration, so its rpm may not be the input shaft's."""

    def extract(self, measurement: Measurement) -> np.ndarray:
        """The (windows, features) of a measurement; column 0 is the rpm, or 0 where unknown."""
        n = measurement.vibration.shape[-1]
        count = max(math.ceil(n / self.window - 0.1), 1)
        starts = np.linspace(0, max(n - self.window, 0), count).astype(int)
        parts = [slice(start, start + self.window) for start in starts]
        long = measurement.vibration.size > _WORTH_THREADS
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            rows = np.array([*(pool.map if long else map)(partial(self._row, measurement), parts)])
        if not np.isfinite(rows).all():
            raise RecordingError("its values are too large to be a vibration signal")
        return rows

    @cached_property
    def curves(self) -> list[tuple[str, Curve]]:
        """Each family's curves in column order, as found on a window of noise."""
        noise = np.random.default_rng(0).normal(size=(self.spec.n_channels, self.window))
        # Fast enough for whole turns of every gear: only the names and shapes matter here.
        periods = gears.gear_periods(self.gear_pairs)
        angle = ShaftAngle.steady(4 * max(periods, default=1) / self.window, self.window)
        return list(self._curves(noise, angle if self.follows_shaft else None))

    @cached_property
    def columns(self) -> list[Column]:
        return [Column("", "speed", "rpm", -1, False)] + [
            Column(family, curve.title, point, channel, curve.is_power)
            for family, curve in self.curves
            for channel in range(self.spec.n_channels)
            for point in curve.points
        ]

    @property
    def names(self) -> list[str]:
        """What an analyst would call each column."""
        named = [f"channel {c.channel + 1}: {c.title}: {c.point}" for c in self.columns[1:]]
        return ["measured rpm", *named]

    @np.errstate(over="ignore", invalid="ignore")  # `extract` refuses the result
    def _row(self, measurement: Measurement, part: slice) -> np.ndarray:
        angle = self._angle(measurement, part) if self.follows_shaft else None
        rpm = angle.turns_per_sample * 60 * self.spec.sample_rate if angle else 0
        curves = self._curves(measurement.vibration[:, part], angle)
        return np.concatenate(
            [[rpm], *(curve.values.ravel() for _, curve in curves)], dtype=np.float32
        )

    def _curves(self, samples: np.ndarray, angle: ShaftAngle | None) -> Iterator[tuple[str, Curve]]:
        rate = self.spec.sample_rate
        window = Window(samples, rate, self.wavelet, self.level, angle, self.gear_pairs)
        return ((family, curve) for family in self.families for curve in FAMILIES[family](window))

    def _angle(self, measurement: Measurement, part: slice) -> ShaftAngle:
        """By the tachometer if it works, else by the gear mesh, else by the stated speed."""
        tacho = self.spec.setup.tacho
        if tacho and measurement.tacho is not None:
            angle = angle_from_tacho(measurement.tacho[part], tacho.pulses_per_rev)
            if angle:
                return angle
        stated = None if self.guessed else measurement.rpm
        bounds = (stated, stated) if stated else self.rpm_range
        if not bounds:
            raise RecordingError("its tachometer gives no regular pulses, and it states no rpm")
        slow, fast = (rpm / 60 / self.spec.sample_rate for rpm in bounds)
        vibration = measurement.vibration[:, part]
        if fast > TOP / 2:
            raise RecordingError(f"at {bounds[1]:,.0f} rpm the shaft outruns the sample rate")
        lowest = FEWEST_TEETH / vibration.shape[-1]
        audible = [o for o in gears.mesh_orders(self.gear_pairs) if lowest < o * slow < TOP / 2]
        if audible:
            return angle_from_mesh(vibration, audible, slow / _NOMINAL_ERROR, fast * _NOMINAL_ERROR)
        if fast > slow * _NOMINAL_ERROR:
            raise RecordingError("it states no rpm, and the model was trained at several speeds")
        return ShaftAngle.steady((slow + fast) / 2, vibration.shape[-1])
