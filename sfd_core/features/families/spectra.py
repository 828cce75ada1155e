"""Feature families that need no tooth counts."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from sfd_core.features.bands import band_envelopes, band_sums
from sfd_core.features.entropy.fuzzy import fuzzy_entropy
from sfd_core.features.signal import TOP, fast_length, power_of
from sfd_core.features.speed.angle import COMMON_SHAFT_HZ
from sfd_core.features.wavelets import packet_bands
from sfd_core.features.window import Curve, Window, band_names, needs, point_names

_NARROW_BANDS = TOP * np.r_[np.geomspace(1 / 256, 1 / 8, 21)[:-1], np.linspace(1 / 8, 1, 43)]
_FLOOR_BANDS = 96
_WIDE_EDGES = (0, *(TOP * 2.0 ** np.arange(-4, 1)))  # a band spans two of these octaves
_ORDERS = np.r_[np.arange(0.25, 8.5, 0.5), np.geomspace(8.25, 264, 31)[1:]]
_ENVELOPE_ORDERS = np.r_[np.geomspace(0.12, 0.9, 9), np.arange(1.1, 8.2, 0.4)]
_ENVELOPE_RANKS = {"median": 0.5, "top 10 %": 0.9, "top 1 %": 0.99, "peaks": 0.998}
_SHORT_BAND = 256  # coefficients, as in a window of the 2023 paper


def packet_entropy(window: Window) -> Iterator[Curve]:
    """The papers' features: the fuzzy entropy of each wavelet packet band."""
    yield _entropy(window, window.vibration)


def short_packet_entropy(window: Window) -> Iterator[Curve]:
    """The same of a short stretch in the middle. All of it would double the time of a verdict."""
    length = _SHORT_BAND * 2**window.level
    first = max(window.signal.n - length, 0) // 2
    yield _entropy(window, window.vibration[:, first : first + length])


def _entropy(window: Window, vibration: np.ndarray) -> Curve:
    edges = np.arange(2**window.level + 1) / 2**window.level
    axis = ("Hz", _centres(edges) * window.sample_rate / 2)
    entropy = fuzzy_entropy(packet_bands(vibration, window.wavelet, window.level), n_jobs=1)
    return Curve("fuzzy entropy", _bands(window, edges), entropy, False, axis, "entropy")


def band_energy(window: Window) -> Iterator[Curve]:
    """The spectrum in narrow bands."""
    power = window.steady_power
    bins = power.shape[-1] - 1
    axis = ("Hz", _centres(_NARROW_BANDS) * window.sample_rate / 2)
    energy = band_sums(power, _NARROW_BANDS * bins)
    yield Curve("spectrum", _bands(window, _NARROW_BANDS), energy, axis=axis, kind="spectrum")


def noise_floor(window: Window) -> Iterator[Curve]:
    """What lies between the spectrum's lines: friction and resonances, which ignore the speed."""
    power = window.steady_power
    bins = power.shape[-1] - 1
    width = int(TOP * bins / _FLOOR_BANDS)
    ranked = np.sort(power[:, 1 : 1 + width * _FLOOR_BANDS].reshape(-1, _FLOOR_BANDS, width))
    # The median bin ignores the lines. Times the number of bins, it does not depend on the length.
    floor = ranked[..., width // 2] * bins
    names = _bands(window, np.arange(_FLOOR_BANDS + 1) * (TOP / _FLOOR_BANDS))
    yield Curve("noise floor", names, floor, kind="noise floor")
    quieter = np.sort(floor)[:, : _FLOOR_BANDS // 2].astype(float) + 1e-36
    level = np.exp(np.log(quieter).mean(axis=-1, keepdims=True))
    yield Curve("noise level", ["quieter bands"], level, kind="noise level")


@needs("speed")
def order_spectrum(window: Window) -> Iterator[Curve]:
    """The spectrum over multiples of the shaft speed, after angular resampling."""
    orders = window.orders
    density = band_sums(orders.density, _ORDERS * orders.bins_an_order) / np.diff(_ORDERS)
    last = max(np.count_nonzero(_ORDERS[1:] <= TOP * orders.nyquist) - 1, 0)
    density[:, last:] = density[:, last, None]  # orders out of reach must not look like silence
    axis = "order", _centres(_ORDERS)
    yield Curve("order spectrum", point_names(*axis), density, axis=axis, kind="order spectrum")


@needs("speed if known")
def envelopes(window: Window) -> Iterator[Curve]:
    """How impulsive each wide band is, and at which shaft orders its impacts repeat."""
    angle, bins = window.angle, window.spectrum.shape[-1] - 1
    if angle:
        turns, axis = angle.total_turns, ("order", _centres(_ENVELOPE_ORDERS))
    else:
        turns = COMMON_SHAFT_HZ / window.sample_rate * 2 * bins
        axis = ("Hz", _centres(_ENVELOPE_ORDERS) * COMMON_SHAFT_HZ)
    names = point_names(*axis)
    for low, high in zip(_WIDE_EDGES, _WIDE_EDGES[2:], strict=False):
        band = window.hertz(low, high)
        (envelope,) = band_envelopes(window.spectrum, [(low * bins, high * bins)], density=1)
        size, mean = envelope.shape[-1], envelope.mean(axis=-1, keepdims=True) + 1e-36
        levels = np.sort(envelope)[:, [int(share * size) for share in _ENVELOPE_RANKS.values()]]
        yield Curve(f"envelope of {band}", [*_ENVELOPE_RANKS], levels, kind="envelope level")
        envelope /= mean  # or its square could leave the range of single precision
        kurtosis = np.vecdot(envelope, envelope)[:, None] / size
        title = "envelope kurtosis (2 for noise)"
        yield Curve(title, [band], kurtosis, is_power=False, kind="kurtosis")
        if angle:  # only now: the band was cut in time, where resonances stand still
            envelope = angle.bin_means(envelope, 2 * bins, fast_length(32 * turns))
        lines = power_of(fft.rfft(envelope, norm="forward"))
        repeats = np.sqrt(band_sums(lines, _ENVELOPE_ORDERS * turns)) * mean
        title = f"envelope spectrum of {band}"
        yield Curve(title, names, repeats, axis=axis, kind="envelope spectrum")


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[1:] + edges[:-1]) / 2


def _bands(window: Window, edges: np.ndarray) -> tuple[str, ...]:
    return band_names(tuple(edges.tolist()), window.sample_rate)
