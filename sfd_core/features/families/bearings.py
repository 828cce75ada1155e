"""Envelope analysis: at which orders do impacts repeat that no shaft or gear explains?"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import BEARING_DAMAGE
from sfd_core.features.bands import band_envelopes
from sfd_core.features.floor import FLOOR_BLOCKS, floor_of
from sfd_core.features.orders import OrderSpectrum
from sfd_core.features.schema import Kind
from sfd_core.features.signal import TOP, fade, power_of
from sfd_core.features.speed.angle import COMMON_SHAFT_HZ
from sfd_core.features.window import Curve, Window, needs, point_names
from sfd_core.jit import kernel

# Which resonance a bearing rings is not known, so every band is tried.
_BANDS = [(TOP / 56, TOP / 7), *((TOP * i / 7, TOP * (i + 2) / 7) for i in range(6))]
_HARMONICS = 3
_LINE = 2.2  # three bins that average more than this times the floor hold a line
_KNOCK = 12.0  # times the mean envelope; louder impacts count no more, so that one cannot rule
_SLIP = 0.025  # by which a bearing may run off its kinematic order
_UNMEASURED = 0.04  # added to it where the speed is only stated
_SHAFT_LINE = 0.75  # half the width of a line in the envelope spectrum, in cycles a window
_ORDERS_SEARCHED = 1.6, 16.0  # of a shaft; the BPFO and BPFI of nearly all bearings lie between
_SEARCH_STEP = 1.02
_RESONANCES_MOVE = 0.02  # in orders, once the speed sweeps by this share


@dataclass(frozen=True, eq=False)
class EnvelopeSpectra:
    """log(1 + power / floor) of each band and channel, without the shafts' lines."""

    level: np.ndarray
    """(bins, spectra)"""
    step: float
    """Orders from one bin to the next."""
    slip: float

    @classmethod
    def of(cls, window: Window, highest_order: float) -> Self:
        angle = window.angle
        spectrum = _without_lines(_steady_spectrum(window))
        bins = spectrum.shape[-1] - 1
        turns = (
            window.orders.bins_an_order
            if angle
            else 2 * bins * COMMON_SHAFT_HZ / window.sample_rate
        )
        kept, step = int(2 * highest_order * turns) + 32, 0.5 / turns
        bands = [(low * bins, high * bins) for low, high in _BANDS]
        envelopes = band_envelopes(spectrum, bands, density=1, least=kept, even=True)
        rows = envelopes.reshape(-1, size := envelopes.shape[-1])
        padded = _limited(rows)
        fade(padded[:, :size], 0.15)
        power = power_of(fft.rfft(padded)[:, :kept])
        # A narrow band has no envelope at high orders, and its rounding noise must not count.
        power += 1e-4 * power.mean(axis=-1, keepdims=True) + 1e-30
        power /= floor_of(power, max(int(2 / step), 40))
        level = np.log(power + 1).T.copy()
        orders = np.arange(kept) * step
        drivetrain = window.running
        gears = [gear.order for gear in drivetrain.of_damage("tooth")]
        for shaft in {*drivetrain.shaft_orders.values(), *gears} if angle else ():
            if shaft * turns > 4 * _SHAFT_LINE:  # or its lines would cover most of the spectrum
                off = np.abs(orders - shaft * np.rint(orders / shaft))
                level[off * turns < _SHAFT_LINE] = np.log(2)
        return cls(level, step, _SLIP + (0 if angle and angle.is_measured else _UNMEASURED))

    def repetition(self, orders: np.ndarray, modulation: float = 0) -> np.ndarray:
        """For each of these sorted orders, its harmonics' power over the floor, in the best band.

        `modulation` is the order at which the impacts swell and fade, which gives sidebands.
        """
        first = (orders * (1 - self.slip) / self.step).astype(int)
        last = (orders * (1 + self.slip) / self.step).astype(int) + 1
        bins, apart = np.arange(first[0], last[-1] + 1), round(modulation / self.step)
        sides = np.array([-apart, 0, apart] if apart else [0])[:, None]

        def line(level: np.ndarray, harmonic: int) -> np.ndarray:
            return level.take((harmonic * bins + sides).clip(1, len(level) - 2), axis=0).sum(axis=0)

        one, two, three = line(self.level, 1), line(self._widened, 2), line(self._widened, 3)
        # One harmonic alone may belong to another fault: 3 × BPFO is often close to 2 × BPFI.
        most = np.maximum(one, np.minimum(two, three))
        scores = (one + np.minimum(two, most) + np.minimum(three, most)).T.copy().max(axis=0)
        scores /= _HARMONICS * len(sides)
        spans = np.column_stack([first, last + 1]).ravel() - first[0]
        return np.exp(np.maximum.reduceat(np.append(scores, 0), spans)[::2])

    @cached_property
    def _widened(self) -> np.ndarray:
        """Each bin with its neighbours, since a multiple of a bin is only known so closely."""
        beside = np.maximum(np.roll(self.level, 1, axis=0), np.roll(self.level, -1, axis=0))
        return np.maximum(self.level, beside)


@needs("speed if known")
def bearing_impacts(window: Window) -> Iterator[Curve]:
    """An indicator for each part of each bearing, and the same search at every other order."""
    shafts = window.drivetrain.shaft_orders if window.angle else {1: 1.0}
    slowest, fastest = min(shafts.values()), max(shafts.values())
    parts = window.running.of_damage(*BEARING_DAMAGE)
    lowest, highest = _ORDERS_SEARCHED
    top = max([highest * fastest, *(part.order for part in parts)])
    spectra = EnvelopeSpectra.of(window, 1.1 * _HARMONICS * top + fastest)
    for part in parts if window.angle else ():
        ratio = spectra.repetition(np.array([part.order]), part.modulation)
        point = f"order {part.order:.3g}"
        yield Curve(f"{part.name}, impacts", [point], ratio, False, kind="impacts", part=part.name)

    searches = [("repeated impacts", lowest * slowest, highest * fastest, 0.0)]
    if window.angle:  # an inner race passes through the load zone once in each turn of its shaft
        searches += [
            (f"repeated impacts that swell with shaft {number}", 4 * order, highest * order, order)
            for number, order in shafts.items()
        ]
    for title, low, high, swell in searches:
        orders = np.exp(np.arange(np.log(low), np.log(high), np.log(_SEARCH_STEP)))
        axis = ("order", orders) if window.angle else ("Hz", orders * COMMON_SHAFT_HZ)
        kind: Kind = "modulated repetition" if swell else "repetition"
        yield Curve(title, point_names(*axis), spectra.repetition(orders, swell), False, axis, kind)


def _steady_spectrum(window: Window) -> np.ndarray:
    if not window.angle:
        return window.spectrum
    if window.angle.sweep < _RESONANCES_MOVE:
        return window.orders.steady
    # Resonances stand still in frequency and not in order, so they are taken out first.
    flat = fft.irfft(window.spectrum * _floor(power_of(window.spectrum)) ** -0.5)
    return OrderSpectrum.of(flat, window.angle).steady


def _floor(power: np.ndarray) -> np.ndarray:
    """Never so low that rounding noise would be whitened up to the level of the signal."""
    floor = floor_of(power, power.shape[-1] // FLOOR_BLOCKS)
    return floor + (1e-9 * floor.max() + 1e-36)


def _without_lines(spectrum: np.ndarray) -> np.ndarray:
    """A flat order spectrum without the gears' lines. A bearing's impacts slip, and so remain."""
    power = power_of(spectrum)
    floor, nearby = _floor(power), power.copy()
    nearby[:, 1:] += power[:, :-1]
    nearby[:, :-1] += power[:, 1:]
    return spectrum * (np.sqrt(floor) / np.maximum(nearby / (3 * _LINE), floor))


@kernel
def _limited(envelopes: np.ndarray) -> np.ndarray:
    """Each over its mean, cut off at `_KNOCK`, centred on 0, and followed by as many zeros."""
    rows, size = envelopes.shape
    padded = np.zeros((rows, 2 * size), np.float32)
    for row in range(rows):
        envelope, limited, total, left = envelopes[row], padded[row], np.float32(0), np.float32(0)
        for at in range(size):
            total += envelope[at]
        scale = np.float32(size / (total + 1e-30))
        for at in range(size):
            limited[at] = min(envelope[at] * scale, np.float32(_KNOCK))
            left += limited[at]
        for at in range(size):
            limited[at] -= left / np.float32(size)
    return padded
