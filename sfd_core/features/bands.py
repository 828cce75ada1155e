"""Bands of a spectrum: their power, and their envelopes."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from sfd_core.features.signal import fast_length, power_of
from sfd_core.jit import kernel

_FFT_ROWS = 4  # the FFT takes this many rows at once, and is slower on a rest than on rows of zeros
_SPARE = 50  # samples more, so that the envelope of a very narrow band still has ranks


def band_sums(power: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Sum (rows, bins) between edges given in bins; bin i reaches from i − ½ to i + ½.

    The first bin never counts.
    """
    return _band_sums(np.ascontiguousarray(power, np.float32), edges)


def band_envelopes(
    spectrum: np.ndarray,
    bands: Iterable[tuple[float, float]],
    density: float = 1.5,
    least: int = 0,
    even: bool = False,
) -> np.ndarray:
    """The instantaneous power (bands, rows, samples) between each pair of bins.

    It has `density` samples for each bin of the widest band, and no fewer than `least`.
    A density of 1 keeps its statistics and its slow changes, but may miss the top of a peak.
    With `even`, their number suits a further FFT of real values.
    """
    bins = spectrum.shape[-1]
    spans = [(round(low), min(max(round(high), round(low) + 3), bins)) for low, high in bands]
    size = max(int(density * max(end - first for first, end in spans)) + _SPARE, least)
    size = fast_length(size) if even else fft.next_fast_len(size)
    shifted = _cut(np.ascontiguousarray(spectrum, np.complex64), np.array(spans), size)
    analytic = fft.ifft(shifted, norm="forward", overwrite_x=True)[: len(spans) * len(spectrum)]
    return power_of(analytic).reshape(len(spans), len(spectrum), size)


@kernel
def _band_sums(power: np.ndarray, edges: np.ndarray) -> np.ndarray:
    rows, bins = power.shape
    sums = np.empty((rows, len(edges) - 1))
    for band in range(len(edges) - 1):
        low = min(max(edges[band] + 0.5, 1), bins)
        high = min(max(edges[band + 1] + 0.5, 1), bins)
        first, last = min(int(low), bins - 1), min(int(high), bins - 1)
        for row in range(rows):
            total, whole = 0.0, power[row, first:last]
            for at in range(len(whole)):
                total += whole[at]
            ends = (high - last) * power[row, last] - (low - first) * power[row, first]
            sums[row, band] = max(total + ends, 0)
    return sums


@kernel
def _cut(spectrum: np.ndarray, spans: np.ndarray, size: int) -> np.ndarray:
    """Each band, moved to bin 0. Soft edges keep an impact short, and a resonance beside it out."""
    cut = np.zeros((-(-len(spans) * len(spectrum) // _FFT_ROWS) * _FFT_ROWS, size), np.complex64)
    soft = np.empty(size, np.float32)
    for band in range(len(spans)):
        first, width = spans[band, 0], spans[band, 1] - spans[band, 0]
        # Half a sine wave, by the recurrence of its samples.
        value, twice_cosine = np.sin(np.pi / 2 / width), 2 * np.cos(np.pi / width)
        previous = -value
        for at in range(width):
            soft[at], previous, value = value, value, twice_cosine * value - previous
        for row in range(len(spectrum)):
            source, target = spectrum[row, first:], cut[band * len(spectrum) + row]
            for at in range(width):
                target[at] = complex(source[at].real * soft[at], source[at].imag * soft[at])
    return cut
