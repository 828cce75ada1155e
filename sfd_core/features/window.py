"""What a feature family takes (a window) and what it gives (curves)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from sfd_core.features.angle import ShaftAngle

# Band edges are shares of the Nyquist frequency. Above this one, anti-alias filters differ.
TOP = 0.8


@dataclass(frozen=True)
class Window:
    """A stretch of vibration, (channels, n), with what is known of the machine."""

    vibration: np.ndarray
    sample_rate: float
    wavelet: str
    level: int
    angle: ShaftAngle | None = None
    gear_pairs: tuple[tuple[int, int], ...] = ()

    @cached_property
    def spectrum(self) -> np.ndarray:
        """One-sided, scaled so that a bin's squared magnitude is its share of the mean square."""
        n = self.vibration.shape[-1]
        ramp = np.sin(np.linspace(0, np.pi / 2, n // 32)) ** 2
        tapered = self.vibration.astype(np.float32)
        tapered[:, : len(ramp)] *= ramp
        tapered[:, n - len(ramp) :] *= ramp[::-1]
        size = 2 * fft.next_fast_len(-(-n // 2), real=True)
        return fft.rfft(tapered, size) * np.float32(np.sqrt(2 / (n * size)))

    def hertz(self, low: float, high: float) -> str:
        """The name of the band between two shares of the Nyquist frequency."""
        return f"{low * self.sample_rate / 2:.0f}–{high * self.sample_rate / 2:.0f} Hz"


@dataclass(frozen=True)
class Curve:
    """Features of one kind for each channel: `values` is (channels, len(points)).

    A power grows with the square of the sensor's gain, and the powers of independent sources
    add, which is what compounds are synthesised from. Other values have no unit.
    """

    title: str
    points: Sequence[str]
    values: np.ndarray
    is_power: bool = True
    axis: tuple[str, np.ndarray] | None = None
    """The label and the positions of the points, where the curve is worth drawing."""


def band_sums(power: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Sum (channels, bins) between edges given in bins; bin i reaches from i − ½ to i + ½."""
    total = np.cumsum(power, axis=-1, dtype=float)
    upper = np.arange(power.shape[-1]) + 0.5
    return np.diff([np.interp(edges, upper, row) for row in total])


def band_envelope(spectrum: np.ndarray, low: float, high: float) -> np.ndarray:
    """The instantaneous power between two bins, sampled evenly over the spectrum's period."""
    band = spectrum[:, round(low) : max(round(high), round(low) + 3)]
    width = band.shape[-1]
    # Soft edges keep an impact short, and a strong neighbouring resonance out.
    soft = np.sin((np.arange(width, dtype=np.float32) + 0.5) * (np.pi / width))
    analytic = fft.ifft(band * soft, fft.next_fast_len(3 * width // 2 + 50), norm="forward")
    return analytic.real**2 + analytic.imag**2
