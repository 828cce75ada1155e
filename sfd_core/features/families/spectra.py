"""Feature families that need no tooth counts."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import fft

from sfd_core.features.entropy.fuzzy import fuzzy_entropy
from sfd_core.features.wavelets import packet_bands
from sfd_core.features.window import TOP, Curve, Window, band_envelope, band_sums, needs

_NARROW_BANDS = TOP * np.r_[np.geomspace(1 / 256, 1 / 8, 21)[:-1], np.linspace(1 / 8, 1, 43)]
_FLOOR_BANDS = 96
_WIDE_EDGES = (0, *(TOP * 2.0 ** np.arange(-4, 1)))  # a band spans two of these octaves
_ORDERS = np.r_[np.arange(0.25, 8.5, 0.5), np.geomspace(8.25, 264, 31)[1:]]
_ENVELOPE_ORDERS = np.r_[np.geomspace(0.12, 0.9, 9), np.arange(1.1, 8.2, 0.4)]
_COMMON_SHAFT_HZ = 20  # stands in for the speed where none is known


def packet_entropy(window: Window) -> Iterator[Curve]:
    """The papers' features: the fuzzy entropy of each wavelet packet band."""
    bands = packet_bands(window.vibration, window.wavelet, window.level)
    edges = np.linspace(0, 1, 2**window.level + 1)
    axis = ("Hz", _centres(edges) * window.sample_rate / 2)
    entropy = fuzzy_entropy(bands, n_jobs=1)
    yield Curve("fuzzy entropy", _bands(window, edges), entropy, False, axis, "entropy")


def band_energy(window: Window) -> Iterator[Curve]:
    """The spectrum in narrow bands."""
    power = np.abs(window.spectrum) ** 2
    bins = power.shape[-1] - 1
    axis = ("Hz", _centres(_NARROW_BANDS) * window.sample_rate / 2)
    energy = band_sums(power, _NARROW_BANDS * bins)
    yield Curve("spectrum", _bands(window, _NARROW_BANDS), energy, axis=axis, kind="spectrum")


def noise_floor(window: Window) -> Iterator[Curve]:
    """What lies between the spectrum's lines: friction and resonances, which ignore the speed."""
    power = np.abs(window.spectrum) ** 2
    bins = power.shape[-1] - 1
    width = int(TOP * bins / _FLOOR_BANDS)
    ranked = np.sort(power[:, 1 : 1 + width * _FLOOR_BANDS].reshape(-1, _FLOOR_BANDS, width))
    # The median bin ignores the lines. Times the number of bins, it does not depend on the length.
    floor = ranked[..., width // 2] * bins
    names = _bands(window, np.linspace(0, TOP, _FLOOR_BANDS + 1))
    yield Curve("noise floor", names, floor, kind="noise floor")
    quieter = np.sort(floor)[:, : _FLOOR_BANDS // 2].astype(float) + 1e-36
    level = np.exp(np.log(quieter).mean(axis=-1, keepdims=True))
    yield Curve("noise level", ["quieter bands"], level, kind="noise level")


@needs("speed")
def order_spectrum(window: Window) -> Iterator[Curve]:
    """The spectrum over multiples of the shaft speed, where imbalance and misalignment show."""
    assert window.angle
    bins = window.spectrum.shape[-1] - 1
    edges = _ORDERS * window.angle.turns_per_sample * 2 * bins
    density = band_sums(np.abs(window.spectrum) ** 2, edges) / np.diff(_ORDERS)
    last = max(np.count_nonzero(edges[1:] <= TOP * bins) - 1, 0)
    density[:, last:] = density[:, [last]]  # orders out of reach must not look like silence
    names = [f"order {order:.3g}" for order in _centres(_ORDERS)]
    axis = "order", _centres(_ORDERS)
    yield Curve("order spectrum", names, density, axis=axis, kind="order spectrum")


@needs("speed if known")
def envelopes(window: Window) -> Iterator[Curve]:
    """How impulsive each wide band is, and at which shaft orders its impacts repeat."""
    bins = window.spectrum.shape[-1] - 1
    if window.angle:
        speed, axis = window.angle.turns_per_sample, ("order", _centres(_ENVELOPE_ORDERS))
    else:
        speed = _COMMON_SHAFT_HZ / window.sample_rate
        axis = ("Hz", _centres(_ENVELOPE_ORDERS) * _COMMON_SHAFT_HZ)
    names = [f"{axis[0]} {x:.3g}" if window.angle else f"{x:.3g} Hz" for x in axis[1]]
    shares = np.array([0.5, 0.9, 0.99, 0.998])
    for low, high in zip(_WIDE_EDGES, _WIDE_EDGES[2:], strict=False):
        band = window.hertz(low, high)
        envelope = band_envelope(window.spectrum, low * bins, high * bins).astype(float)
        levels = np.sort(envelope)[:, (shares * envelope.shape[-1]).astype(int)]
        points = ["median", "top 10 %", "top 1 %", "peaks"]
        yield Curve(f"envelope of {band}", points, levels, kind="envelope level")
        lines = np.abs(fft.rfft(envelope, norm="forward")) ** 2
        kurtosis = (envelope**2).mean(axis=-1, keepdims=True) / (lines[:, :1] + 1e-300)
        yield Curve("kurtosis", [band], kurtosis, is_power=False, kind="kurtosis")
        lines[:, 0] = 0
        repeats = np.sqrt(band_sums(lines, _ENVELOPE_ORDERS * speed * 2 * bins))
        title = f"envelope spectrum of {band}"
        yield Curve(title, names, repeats, axis=axis, kind="envelope spectrum")


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[1:] + edges[:-1]) / 2


def _bands(window: Window, edges: np.ndarray) -> list[str]:
    return [window.hertz(low, high) for low, high in pairwise(edges.tolist())]
