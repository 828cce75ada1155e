"""What reaches a sensor from outside the machine: a single knock, and mains hum."""

import numpy as np
from scipy import fft

from sfd_core.features.orders import fast_length
from sfd_core.features.speed.mesh import whiten
from sfd_core.features.window import taper

_BLOCK, _RINGING = 0.005, 0.05  # seconds; the longest that a housing rings after a knock
_ALONE = 3.0  # times the power of the loudest other moment; damage strikes again, a knock does not
_SHORTEST = 0.5  # seconds, in which damage on any usual shaft has come round again
_MAINS_HZ, _MAINS_DRIFT = (50, 60), 0.004
_MAINS_HARMONICS = np.array([1, 2, 3, 5, 7])
_HUM = 20.0  # times the median power within a fifth of the mains frequency


def without_knock(vibration: np.ndarray, sample_rate: float) -> np.ndarray:
    """With a lone loud moment replaced by the stretch that best continues its surroundings."""
    n, block = vibration.shape[-1], max(round(_BLOCK * sample_rate), 8)
    reach = round(_RINGING * sample_rate / block) + 1
    if n < _SHORTEST * sample_rate or n < 8 * reach * block:
        return vibration
    flat = fft.irfft(whiten(fft.rfft(taper(vibration, 1 / 64), fast_length(n))))
    both = np.stack([vibration[:, : n // block * block], flat[:, : n // block * block]], dtype="f4")
    power = np.square(both).reshape(2 * len(vibration), -1, block).mean(axis=-1)
    loudest = power.argmax(axis=-1)
    apart = np.abs(np.arange(power.shape[-1]) - loudest[:, None]) > reach
    others = np.where(apart, power, 0).max(axis=-1) + 1e-36
    row = (power.max(axis=-1) / others).argmax()
    if power[row].max() < _ALONE * others[row]:
        return vibration
    loud = np.flatnonzero((power > others[:, None]).any(axis=0) & ~apart[row])
    return _patched(
        vibration, max(loud[0] - 1, 0) * block, min((loud[-1] + 3) * block, n), 2 * block
    )


def _patched(vibration: np.ndarray, start: int, end: int, margin: int) -> np.ndarray:
    n = vibration.shape[-1]
    first, last = max(start - margin, 0), min(end + margin, n)
    fade = np.interp(
        np.arange(first, last), [start - margin, start, end, end + margin], [0, 1, 1, 0]
    )
    gap, size = vibration.copy(), fast_length(n + last - first)
    gap[:, start:end] = 0
    spectra = fft.rfft(gap, size) * fft.rfft(gap[:, first:last], size).conj()
    match = fft.irfft(spectra.sum(axis=0))[: n - (last - first)]
    match[max(2 * first - last, 0) : last] = -np.inf
    source = int(match.argmax())
    patch = vibration[:, source : source + last - first]
    gap[:, first:last] += fade * (patch - gap[:, first:last])
    return gap


def without_hum(vibration: np.ndarray, sample_rate: float, machine_hz: np.ndarray) -> np.ndarray:
    """Less the mains frequency and its harmonics, but for any that meets a line of the machine."""
    n = vibration.shape[-1]
    seconds = n / sample_rate
    if seconds < _SHORTEST or sample_rate < 4 * _MAINS_HZ[-1]:
        return vibration
    hann = np.hanning(n).astype(np.float32)
    tapered = vibration.astype(np.float32) * hann
    for mains in _MAINS_HZ:
        around = mains * np.linspace(0.8, 1.2, 20)
        near = mains * (1 + _MAINS_DRIFT * np.linspace(-1, 1, 21))
        power = np.abs(_lines(tapered, np.r_[around, near] / sample_rate)) ** 2
        floor, power = np.median(power[:, : len(around)], axis=1), power[:, len(around) :]
        if not (power.max(axis=1) > _HUM * floor).any():
            continue
        hz = near[power.sum(axis=0).argmax()] * _MAINS_HARMONICS
        hz = hz[
            (np.abs(hz[:, None] - machine_hz) > 1 / seconds).all(axis=1) & (hz < sample_rate / 2)
        ]
        amplitudes = 2 * _lines(tapered, hz / sample_rate) / hann.sum()
        slow, fast = _phasors(hz / sample_rate, n)
        hum = ((amplitudes[:, None] * slow.conj()) @ fast.conj().T).real
        vibration = vibration - hum.reshape(len(vibration), -1)[:, :n]
    return vibration


def _lines(signal: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """The Fourier sums (channels, frequencies) at any frequencies, in cycles per sample."""
    slow, fast = _phasors(frequencies, signal.shape[-1])
    padded = np.pad(signal, ((0, 0), (0, len(slow) * len(fast) - signal.shape[-1])))
    return ((padded.reshape(len(signal), len(slow), -1) @ fast.view("f4")).view("c8") * slow).sum(1)


def _phasors(frequencies: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """exp(−2πi f t) as two short tables, for t = a·side + b: far cheaper than n values each."""
    side = int(np.ceil(np.sqrt(n)))
    phase = -2j * np.pi * np.outer(np.arange(side), frequencies)
    return np.exp(side * phase).astype("c8"), np.exp(phase).astype("c8")
