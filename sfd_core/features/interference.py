"""What reaches a sensor from outside the machine: a single knock, and mains hum."""

import math

import numpy as np
from scipy import fft

from sfd_core.features.floor import median
from sfd_core.features.signal import WHITENING_BLOCKS, Signal, fast_length, hann, power_of

_BLOCK, _RINGING = 0.005, 0.05  # seconds; the longest that a housing rings after a knock
# Damage strikes again and a knock does not, so a knock has this many times the power of any other
# moment: as recorded, whitened, or without lines. The last leaves little of regular impacts.
_ALONE = 3.0, 3.0, 10.0
_SHORTEST = 0.5  # seconds, in which damage on any usual shaft has come round again
_MAINS_HZ, MAINS_DRIFT = (50, 60), 0.004
_MAINS_HARMONICS = np.array([1, 2, 3, 5, 7])
_HUM = 20.0  # times the median power within a fifth of the mains frequency
_NEAR = 1 + MAINS_DRIFT * np.linspace(-1, 1, 21)


def without_knock(signal: Signal, sample_rate: float) -> Signal:
    """With a lone loud moment replaced by the stretch that best continues its surroundings."""
    n, block = signal.n, max(round(_BLOCK * sample_rate), 8)
    reach = round(_RINGING * sample_rate / block) + 1
    if n < _SHORTEST * sample_rate or n < 8 * reach * block:
        return signal
    power = np.concatenate(
        [
            np.vecdot(blocks := x[:, : n // block * block].reshape(len(x), -1, block), blocks)
            for x in (signal.samples, signal.flat, signal.without_lines)
        ]
    )
    ends = -(-2 * WHITENING_BLOCKS // block)  # whitening makes a click of the jump between the ends
    power[signal.channels :, :ends] = power[signal.channels :, -ends:] = 0
    loudest = power.argmax(axis=-1)
    apart = np.abs(np.arange(power.shape[-1]) - loudest[:, None]) > reach
    others = np.where(apart, power, 0).max(axis=-1) + 1e-36
    alone = power.max(axis=-1) / others / np.repeat(_ALONE, signal.channels)
    if alone[row := alone.argmax()] < 1:
        return signal
    loud = np.flatnonzero((power > others[:, None]).any(axis=0) & ~apart[row])
    start, end = max(loud[0] - 1, 0) * block, min((loud[-1] + 3) * block, n)
    return Signal(_patched(signal.samples, start, end, 2 * block))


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


def without_hum(
    signal: Signal, sample_rate: float, machine_hz: np.ndarray, reach: np.ndarray | float = 0
) -> Signal:
    """Less the mains frequency and its harmonics, but for any that meets a line of the machine.

    Each of those may reach this many Hz to either side.
    """
    n, seconds = signal.n, signal.n / sample_rate
    if seconds < _SHORTEST or sample_rate < 4 * _MAINS_HZ[-1]:
        return signal
    if not (heard := [mains for mains in _MAINS_HZ if _stands_out(signal, mains / sample_rate)]):
        return signal
    taper, side = hann(n), math.isqrt(n) + 1
    rows = np.zeros((signal.channels, side, side), np.float32)
    np.multiply(signal.samples, taper, out=rows.reshape(signal.channels, -1)[:, :n])
    near = np.outer(heard, _NEAR)
    power = power_of(_lines(rows, *_phasors(near.ravel() / sample_rate, side))).sum(axis=0)
    fundamentals = heard * _NEAR[power.reshape(near.shape).argmax(axis=1)]
    hz = np.outer(fundamentals, _MAINS_HARMONICS).ravel()
    hz = hz[~_meets(hz, machine_hz, reach + 1 / seconds) & (hz < sample_rate / 2)]
    if not len(hz):
        return signal
    slow, fast = _phasors(hz / sample_rate, side)
    amplitudes = _lines(rows, slow, fast) * (2 / taper.sum())
    hum = ((amplitudes[:, None] * slow.conj()) @ fast.conj().T).real
    return Signal(signal.samples - hum.reshape(signal.channels, -1)[:, :n])


def mains_at(hz: float, seconds: float) -> int | None:
    """The mains frequency whose hum a window of this length cannot tell from a line at `hz`."""
    for mains in _MAINS_HZ:
        if _meets(
            np.outer(mains * _NEAR, _MAINS_HARMONICS).ravel(), np.array([hz]), 1 / seconds
        ).any():
            return mains
    return None


def _stands_out(signal: Signal, frequency: float) -> bool:
    """Whether a channel has a clear line near this frequency, in cycles per sample."""
    centre = frequency * 2 * (signal.spectrum.shape[-1] - 1)
    first = int(0.8 * centre)
    bins = signal.spectrum[:, first - 1 : math.ceil(1.2 * centre) + 2]
    power = power_of(2 * bins[:, 1:-1] - bins[:, :-2] - bins[:, 2:])  # as under a Hann window
    low, high = (round(centre * share) - first for share in (1 - MAINS_DRIFT, 1 + MAINS_DRIFT))
    return bool((power[:, low : high + 1].max(axis=1) > _HUM * median(power, axis=-1)).any())


def _meets(hz: np.ndarray, machine_hz: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
    return (np.abs(hz[:, None] - machine_hz) <= reach).any(axis=1)


def _lines(rows: np.ndarray, slow: np.ndarray, fast: np.ndarray) -> np.ndarray:
    """The Fourier sums (channels, frequencies) of signals that are cut into rows."""
    return ((rows @ fast.view("f4")).view("c8") * slow).sum(axis=1)


def _phasors(frequencies: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """exp(−2πi f t) as two short tables, for t = a·side + b: far cheaper than one long one."""
    cycles = np.outer(np.arange(side), frequencies) * [[[side]], [[1]]]
    phase = (-2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    slow, fast = np.cos(phase) + 1j * np.sin(phase)
    return slow, fast
