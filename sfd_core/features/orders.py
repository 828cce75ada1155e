"""The spectrum over shaft orders, of a signal that was resampled on the shaft's angle."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import Mesh
from sfd_core.features.bands import band_sums
from sfd_core.features.floor import FLOOR_BLOCKS, floor_of
from sfd_core.features.resampling import resample
from sfd_core.features.signal import FADE, TOP, fade, fast_length, hann, power_of, spectrum_scale
from sfd_core.features.speed.angle import ShaftAngle

_SHORTEST = 256  # samples, as in the shortest window; an angle may cover less than all of it
LINE_REACH = 2.0
"""How far a line reaches to either side under the Hann window, in cycles a window."""
_HANN_WIDTH = 1.5  # cycles a window, over which a line's power spreads


class LineHeights(NamedTuple):
    """How far each bin of an order spectrum stands over the floor: log(1 + their ratio)."""

    level: np.ndarray
    bins_an_order: float
    turns: float

    @property
    def top(self) -> float:
        """The highest order in use."""
        return TOP * (len(self.level) - 1) / self.bins_an_order

    def at(self, orders: np.ndarray) -> np.ndarray:
        return self.level.take(np.rint(orders * self.bins_an_order).astype(np.intp), mode="clip")

    def highest(self, edges: np.ndarray) -> np.ndarray:
        """Between each order and the next along the last axis."""
        bins = np.rint(edges * self.bins_an_order).astype(np.intp).clip(0, len(self.level) - 1)
        found = np.maximum.reduceat(self.level[: bins.max(initial=0) + 1], bins.ravel())
        return found.reshape(edges.shape)[..., :-1]

    def scaled(self, factor: float) -> LineHeights:
        """As if the shaft had made this many times the turns."""
        return LineHeights(self.level, factor * self.bins_an_order, factor * self.turns)


@dataclass(frozen=True, eq=False)
class OrderSpectrum:
    """Two complex spectra (channels, bins). The last bin lies at the recording's band edge."""

    steady: np.ndarray
    """What `Window.spectrum` would be if the shaft had kept to its mean speed."""
    lines: np.ndarray
    """Under a Hann window, which keeps a strong mesh line out of its sidebands.

    The squared magnitude at a line is that line's share of the mean square.
    """
    bins_an_order: float
    turns: float

    @classmethod
    def of(cls, vibration: np.ndarray, angle: ShaftAngle) -> Self:
        n = int(angle.total_samples)
        warped, size, half = angle.warp(vibration, n), fast_length(max(n, _SHORTEST)), n // 2
        both = np.zeros((2, len(warped), size), np.float32)
        fade(np.multiply(warped, spectrum_scale(n, size), out=both[0, :, :n]), FADE)
        # With the signal centred on sample 0 the spectrum is smooth, and can be read between bins.
        warped *= hann(n) * (8**0.5 / n)
        both[1, :, : n - half], both[1, :, -half:] = warped[:, half:], warped[:, :half]
        steady, lines = fft.rfft(both)
        return cls(steady, lines, angle.total_turns * size / n, angle.total_turns)

    @property
    def nyquist(self) -> float:
        """The order at which the recording's band ends, at its mean speed."""
        return (self.lines.shape[-1] - 1) / self.bins_an_order

    @cached_property
    def density(self) -> np.ndarray:
        """Each bin's share of the mean square."""
        return self._power * (self.turns / self.bins_an_order / _HANN_WIDTH)

    def harmonics(self, order: float, count: int) -> np.ndarray:
        """The complex lines at 0, 1, 2, … times this order. A shaft's are those of its TSA."""
        bins = np.array([0.0, self.lines.shape[-1] - 1])
        found = resample(self._real_and_imaginary, bins, bins, order * self.bins_an_order, count)
        return found[: len(self.lines)] + 1j * found[len(self.lines) :]

    def power_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """(channels, bands): the share of the mean square between each pair of orders."""
        edges = np.column_stack([low, high]).ravel() * self.bins_an_order
        return band_sums(self.density, edges)[:, ::2]

    def mesh_power(self, mesh: Mesh, count: int) -> np.ndarray:
        """(channels, count): each harmonic with the sidebands that passing planets give it."""
        centres = mesh.order * np.arange(1, count + 1)
        reach = max(mesh.reach, LINE_REACH / self.turns)
        power = self.power_between(centres - reach, centres + reach)
        return power + self.floor_at(centres)

    @cached_property
    def heights(self) -> LineHeights:
        ratio = self._power / (self._floor + np.finfo(np.float32).tiny)
        return LineHeights(np.log1p(ratio.mean(axis=0)), self.bins_an_order, self.turns)

    def floor_at(self, orders: np.ndarray) -> np.ndarray:
        bins = (orders * self.bins_an_order).astype(np.intp)
        return self._floor.take(bins, axis=1, mode="clip") + np.finfo(np.float32).tiny

    @cached_property
    def _real_and_imaginary(self) -> np.ndarray:
        return np.concatenate([self.lines.real, self.lines.imag])

    @cached_property
    def _power(self) -> np.ndarray:
        return power_of(self.lines)

    @cached_property
    def _floor(self) -> np.ndarray:
        return floor_of(self._power, self.lines.shape[-1] // FLOOR_BLOCKS)
