"""Envelope analysis: at which orders do impacts repeat that no shaft or gear explains?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import BEARING_DAMAGE, Part
from sfd_core.features.floor import floor_of
from sfd_core.features.schema import Kind
from sfd_core.features.signal import fade, power_of
from sfd_core.features.speed.angle import COMMON_SHAFT_HZ
from sfd_core.features.window import Curve, Window, needs, point_names
from sfd_core.jit import kernel

_HARMONICS = 3
_LINE = 2.2  # three bins that average more than this times the floor hold a line
_KNOCK = 12.0  # times the mean envelope; louder impacts count no more, so that one cannot rule
_SLIP = 0.025  # by which a bearing may run off its kinematic order
_UNMEASURED = 0.04  # added to it where the speed is only stated
_SHAFT_LINE = 0.75  # half the width of a line in the envelope spectrum, in cycles a window
_ORDERS_SEARCHED = 1.6, 16.0  # of a shaft; the BPFO and BPFI of nearly all bearings lie between
_SEARCH_STEP = 1.02
_CLEARER = 1.6  # 2 dB, by which the same impacts must stand out more at another sensor
_OWN, _AROUND = np.ones(1), np.geomspace(0.7, 1.4, 15)  # shares of a part's order


@dataclass(frozen=True, eq=False)
class EnvelopeSpectra:
    """log(1 + power / floor) of each band and channel, without the shafts' lines."""

    level: np.ndarray
    """(bins, spectra)"""
    step: float
    """Orders from one bin to the next."""
    slip: float
    channels: int

    @classmethod
    def of(cls, window: Window, highest_order: float) -> Self:
        angle = window.angle
        bins = window.whitened.spectrum.shape[-1] - 1
        turns = (
            window.orders.bins_an_order
            if angle
            else 2 * bins * COMMON_SHAFT_HZ / window.sample_rate
        )
        kept, step = int(2 * highest_order * turns) + 32, 0.5 / turns
        # Without the gears' lines. A bearing's impacts slip, and so remain.
        envelopes = window.whitened.envelopes(_LINE, least=kept)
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
        return cls(level, step, slip_in(window), len(window.vibration))

    def at(self, channel: int | None) -> Self:
        """Of one channel, or of all."""
        if channel is None:
            return self
        return replace(self, level=self.level[:, channel :: self.channels], channels=1)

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
        creep, point = window.creep(part), f"order {part.order:.3g}"
        own = replace(spectra, slip=spectra.slip + creep) if creep else spectra
        ratio = _impacts(part, parts, own)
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


def slip_in(window: Window) -> float:
    """By which share any bearing may seem to run off its order in this window."""
    return _SLIP + (0 if window.angle and window.angle.is_measured else _UNMEASURED)


def _impacts(part: Part, parts: list[Part], spectra: EnvelopeSpectra) -> np.ndarray:
    """Every sensor hears a bearing, so of two like ones only that by the clearer sensor counts."""

    def heard(each: Part, shares: np.ndarray = _OWN) -> np.ndarray:
        return spectra.at(each.channel).repetition(each.order * shares, each.modulation)

    twins = [
        other
        for other in parts
        if other.is_heard_apart_from(part) and replace(other, channel=None).sounds_like(part)
    ]
    own = heard(part)
    if any(heard(twin) > _CLEARER * own for twin in twins):
        return np.minimum(own, np.median(heard(part, _AROUND)))
    return own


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
