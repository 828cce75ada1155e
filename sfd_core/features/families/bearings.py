"""Envelope analysis: at which orders do impacts repeat that no shaft or gear explains?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import BEARING_DAMAGE, Part
from sfd_core.features.floor import floor_of, over_floor
from sfd_core.features.orders import FLOOR_BLOCKS, fast_length
from sfd_core.features.schema import Kind
from sfd_core.features.speed.angle import COMMON_SHAFT_HZ, ShaftAngle
from sfd_core.features.window import TOP, Curve, Window, band_envelope, needs, taper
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


@dataclass(frozen=True, eq=False)
class EnvelopeSpectra:
    """`level` is (bands × channels, bins): log(1 + power / floor), without the shafts' lines."""

    level: np.ndarray
    step: float
    """Orders from one bin to the next."""
    slip: float

    @classmethod
    def of(cls, window: Window, highest_order: float) -> Self:
        n = window.vibration.shape[-1]
        angle = window.angle or ShaftAngle.steady(COMMON_SHAFT_HZ / window.sample_rate, n)
        spectrum, turns = _without_lines(window, angle), float(np.ptp(angle.turns))
        bins, kept = spectrum.shape[-1] - 1, fast_length(2 * highest_order * turns + 32) // 2
        envelopes = []
        for low, high in _BANDS:
            envelope = band_envelope(spectrum, low * bins, high * bins)
            envelope = np.minimum(envelope / (envelope.mean(-1, keepdims=True) + 1e-30), _KNOCK)
            lines = fft.rfft(envelope)[:, : kept + 1]
            lines[:, 0] = 0
            envelopes.append(fft.irfft(lines, 2 * kept))
        power = np.abs(fft.rfft(taper(np.vstack(envelopes), 0.15), 4 * kept)) ** 2
        step = 0.5 / turns
        # A narrow band has no envelope at high orders, and its rounding noise must not count.
        ratio = over_floor(
            power + 1e-4 * power.mean(axis=-1, keepdims=True), max(int(2 / step), 40)
        )
        orders = np.arange(ratio.shape[-1]) * step
        for shaft in window.drivetrain.shaft_orders if window.angle else ():
            if shaft * turns > 4 * _SHAFT_LINE:  # or its lines would cover most of the spectrum
                off = np.abs(orders - shaft * np.round(orders / shaft))
                ratio[:, off * turns < _SHAFT_LINE] = 1
        measured = angle.source not in ("stated", "training")
        return cls(np.log1p(ratio), step, _SLIP + (0 if measured else _UNMEASURED))

    def repetition(self, orders: np.ndarray, modulation: float = 0) -> np.ndarray:
        """For each order, its harmonics' mean power over the floor, in the best band.

        `modulation` is the order at which the impacts swell and fade, which gives sidebands.
        """
        first = (orders * (1 - self.slip) / self.step).astype(int)
        last = (orders * (1 + self.slip) / self.step).astype(int) + 1
        scores = _harmonic_scores(
            self.level, first.min(), last.max(), round(modulation / self.step)
        )
        spans = np.column_stack([first, last + 1]).ravel()
        return np.exp(np.maximum.reduceat(np.append(scores, 0), spans)[::2])


@needs("speed if known")
def bearing_impacts(window: Window) -> Iterator[Curve]:
    """An indicator for each part of each bearing, and the same search at every other order."""
    shafts = window.drivetrain.shaft_orders if window.angle else (1.0,)
    parts = [p for p in window.drivetrain.parts.values() if p.damage in BEARING_DAMAGE]
    lowest, highest = _ORDERS_SEARCHED
    top = max([highest * max(shafts), *(part.order for part in parts)])
    spectra = EnvelopeSpectra.of(window, 1.1 * _HARMONICS * top + max(shafts))
    for part in parts if window.angle else ():
        ratio = spectra.repetition(np.array([part.order]), modulation(part, window))
        point = f"order {part.order:.3g}"
        yield Curve(f"{part.name}, impacts", [point], ratio, False, kind="impacts", part=part.name)

    searches = [("repeated impacts", lowest * min(shafts), highest * max(shafts), 0.0)]
    if window.angle:  # an inner race passes through the load zone once in each turn of its shaft
        searches += [
            (f"repeated impacts that swell with shaft {number}", 4 * order, highest * order, order)
            for number, order in enumerate(shafts, 1)
        ]
    for title, low, high, swell in searches:
        orders = np.exp(np.arange(np.log(low), np.log(high), np.log(_SEARCH_STEP)))
        axis = ("order", orders) if window.angle else ("Hz", orders * COMMON_SHAFT_HZ)
        points = [f"order {x:.3g}" if window.angle else f"{x:.3g} Hz" for x in axis[1]]
        kind: Kind = "modulated repetition" if swell else "repetition"
        yield Curve(title, points, spectra.repetition(orders, swell), False, axis, kind)


def modulation(part: Part, window: Window) -> float:
    """The order at which the damage passes through the load zone; 0 if it stands still."""
    if part.damage == "ball":
        return window.drivetrain.parts[f"{part.component}.cage"].order
    return part.shaft_order if part.damage == "inner" else 0


def _without_lines(window: Window, angle: ShaftAngle) -> np.ndarray:
    """A flat order spectrum without the gears' lines. A bearing's impacts slip, and so remain."""
    # Resonances stand still in frequency and gear lines in order, so each is removed there.
    width = window.spectrum.shape[-1] // FLOOR_BLOCKS
    floor = floor_of(np.abs(window.spectrum) ** 2, width)
    flat = fft.irfft(window.spectrum / np.sqrt(floor + 1e-9 * floor.max() + 1e-36))
    spectrum = fft.rfft(taper(angle.warp(flat, fast_length(np.ptp(angle.positions))), 1 / 64))
    power = np.abs(spectrum) ** 2
    floor = floor_of(power, width) + 1e-30
    nearby = (power + np.roll(power, 1, axis=-1) + np.roll(power, -1, axis=-1)) / 3
    return spectrum / (np.sqrt(floor) * np.maximum(nearby / (_LINE * floor), 1))


@kernel
def _harmonic_scores(level: np.ndarray, first: int, last: int, sideband: int) -> np.ndarray:
    """For each bin, the mean level at its first three harmonics, in the row where that is best."""
    scores, found = np.zeros(last + 1), np.empty(_HARMONICS)
    end = level.shape[1] - 1
    for row in level:
        for at in range(first, last + 1):
            for h in range(_HARMONICS):
                total = 0.0
                for offset in (-sideband, 0, sideband):
                    centre = min(max((h + 1) * at + offset, 1), end - 1)
                    peak = max(row[centre - 1], row[centre], row[centre + 1]) if h else row[centre]
                    total += peak
                found[h] = total / 3
            # One harmonic alone may belong to another fault: 3 × BPFO is often close to 2 × BPFI.
            most = max(found[0], min(found[1], found[2]))
            score = (found[0] + min(found[1], most) + min(found[2], most)) / 3
            scores[at] = max(scores[at], score)
    return scores
