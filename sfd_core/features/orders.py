"""The spectrum over shaft orders, of a signal that was resampled on the shaft's angle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from sfd_core.features.floor import floor_of
from sfd_core.features.speed.angle import ShaftAngle, interpolate

FLOOR_BLOCKS = 200  # across a spectrum: narrower than a resonance, far wider than a line


def fast_length(n: float) -> int:
    """An even length from `n` up that the FFT is quick on."""
    return 2 * fft.next_fast_len(int(-(-n // 2)), real=True)


@dataclass(frozen=True, eq=False)
class OrderSpectrum:
    """Complex, (channels, bins), with two bins for each cycle over the whole window.

    The squared magnitude at a line is that line's share of the mean square.
    """

    values: np.ndarray
    turns: float
    nyquist: float
    """The order at which the recording's band ends, at its mean speed."""

    @classmethod
    def of(cls, vibration: np.ndarray, angle: ShaftAngle) -> Self:
        n = fast_length(np.ptp(angle.positions))
        # The Hann window keeps a strong mesh line out of its sidebands. With the signal centred
        # on sample 0 the spectrum is smooth, so that it can be read between its bins.
        tapered = angle.warp(vibration, n) * np.hanning(n + 1)[:-1].astype(np.float32)
        centred = np.zeros((len(vibration), 2 * n), np.float32)
        centred[:, : n // 2], centred[:, -n // 2 :] = tapered[:, n // 2 :], tapered[:, : n // 2]
        values = fft.rfft(centred) * np.float32(np.sqrt(8) / n)
        return cls(values, float(np.ptp(angle.turns)), 0.5 / angle.turns_per_sample)

    @cached_property
    def power(self) -> np.ndarray:
        return self.values.real**2 + self.values.imag**2

    def at(self, orders: np.ndarray) -> np.ndarray:
        """The complex lines at these orders. At a shaft's harmonics, they are those of its TSA."""
        bins = np.minimum(orders * 2 * self.turns, self.values.shape[-1] - 1)
        real, imaginary = np.split(
            interpolate(np.vstack([self.values.real, self.values.imag]), bins), 2
        )
        return real + 1j * imaginary

    def floor_at(self, orders: np.ndarray) -> np.ndarray:
        bins = np.minimum(orders * 2 * self.turns, self.values.shape[-1] - 1)
        return self._floor[:, bins.astype(np.intp) // 2] + np.finfo(np.float32).tiny

    @cached_property
    def _floor(self) -> np.ndarray:
        return floor_of(self.power[:, ::2], self.values.shape[-1] // 2 // FLOOR_BLOCKS)
