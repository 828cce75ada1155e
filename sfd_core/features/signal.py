"""A stretch of vibration with its spectra, which filters, tracker and families share."""

from functools import cached_property

import numpy as np
from scipy import fft

from sfd_core.features.floor import floor_of

TOP = 0.8
"""The highest share of the Nyquist frequency in use: above it, anti-alias filters differ."""
FADE = 1 / 32
"""The share of a window over which it is faded in, and out."""
WHITENING_BLOCKS = 48
_NOISE = 3.0  # times the floor; a bin of noise is higher once in 500


class Signal:
    """`samples` is (channels, n), in single precision."""

    def __init__(self, vibration: np.ndarray) -> None:
        self.samples = np.ascontiguousarray(vibration, np.float32)
        self.channels, self.n = self.samples.shape

    @property
    def spectrum(self) -> np.ndarray:
        """One-sided, scaled so that a bin's squared magnitude is its share of the mean square."""
        return self._spectra[0]

    @cached_property
    def whitened(self) -> np.ndarray:
        """The spectrum over its noise floor: a line counts by how clearly it stands out."""
        spectrum = self._spectra[1]
        floor = floor_of(np.abs(spectrum), spectrum.shape[-1] // WHITENING_BLOCKS)
        floor += 1e-3 * floor.max(axis=-1, keepdims=True) + 1e-30
        return spectrum * np.reciprocal(floor, out=floor)

    @property
    def flat(self) -> np.ndarray:
        """The samples whose spectrum is `whitened`."""
        return self._whitened_samples[0]

    @property
    def without_lines(self) -> np.ndarray:
        """The same with every line cut down to the noise, which leaves what happens only once."""
        return self._whitened_samples[1]

    @cached_property
    def _whitened_samples(self) -> np.ndarray:
        both = np.empty((2, *self.whitened.shape), np.complex64)
        both[0] = self.whitened
        np.multiply(both[0], _NOISE / np.maximum(np.abs(both[0]), _NOISE), out=both[1])
        return fft.irfft(both, overwrite_x=True)[..., : self.n]

    @cached_property
    def _spectra(self) -> np.ndarray:
        """With faded ends, against leakage, and without, so that the tracker sees the ends too."""
        size = fast_length(self.n)
        both = np.zeros((2, self.channels, size), np.float32)  # one FFT of both is faster than two
        np.multiply(self.samples, spectrum_scale(self.n, size), out=both[..., : self.n])
        fade(both[0, :, : self.n], FADE)
        return fft.rfft(both)


def fast_length(n: float) -> int:
    """An even length from `n` up that the FFT is quick on."""
    return 2 * fft.next_fast_len(int(-(-n // 2)), real=True)


def spectrum_scale(n: int, size: int) -> float:
    """For the FFT of `n` samples that are padded to `size`."""
    return (2 / (n * size)) ** 0.5


def fade(signal: np.ndarray, share: float) -> np.ndarray:
    """Fade it in and out over this share of its length, in place."""
    n = signal.shape[-1]
    count = int(n * share)
    ramp = np.sin(np.arange(count, dtype=np.float32) * (np.pi / 2 / max(count - 1, 1))) ** 2
    signal[..., :count] *= ramp
    signal[..., n - count :] *= ramp[::-1]
    return signal


def hann(n: int) -> np.ndarray:
    return np.sin(np.arange(n, dtype=np.float32) * (np.pi / n)) ** 2


def power_of(spectrum: np.ndarray) -> np.ndarray:
    magnitude = np.abs(spectrum)
    return np.square(magnitude, out=magnitude)
