"""Reading a band-limited signal between its samples."""

import math

import numpy as np

from sfd_core.jit import kernel

_TAPS, _PHASE_BITS = 12, 9  # of the windowed sinc
_PADDED = 16  # taps with zeros added, so that they fill the processor's vectors
_PHASES = 2**_PHASE_BITS
_BEFORE = _TAPS // 2 - 1  # taps before the sample that a position follows


def resample(
    signal: np.ndarray, x: np.ndarray, positions: np.ndarray, step: float, count: int
) -> np.ndarray:
    """(rows, n) at `count` even steps from `x[0]`, where each `x` lies at a fractional sample."""
    samples = np.ascontiguousarray(signal, np.float32)
    return _resample(samples, x, positions, float(step), count, _SINC)


def _sinc_table() -> np.ndarray:
    offset = np.arange(_TAPS) - _BEFORE - np.arange(_PHASES)[:, None] / _PHASES
    table = np.sinc(offset) * np.cos(np.pi * offset / (_TAPS + 1)) ** 2
    table /= table.sum(axis=1, keepdims=True)
    return np.pad(table, ((0, 0), (0, _PADDED - _TAPS))).astype(np.float32)


_SINC = _sinc_table()


@kernel
def _resample(
    signal: np.ndarray,
    x: np.ndarray,
    positions: np.ndarray,
    step: float,
    count: int,
    table: np.ndarray,
) -> np.ndarray:
    rows, n = signal.shape
    # Each position in steps of the table, so that its sample and its phase are two bit fields.
    places, at = np.empty(count, np.int64), 0
    for piece in range(len(x) - 1):
        start, end = x[piece] - x[0], x[piece + 1] - x[0]
        slope = (positions[piece + 1] - positions[piece]) / (end - start) * _PHASES
        offset, stop = (
            positions[piece] * _PHASES + 0.5 - start * slope,
            min(math.ceil(end / step), count),
        )
        within = places[at:stop]
        for i in range(len(within)):
            within[i] = int(offset + (at + i) * step * slope)
        at = stop
    out = np.zeros((rows, count), np.float32)
    for row in range(rows):
        samples, found = signal[row], out[row]
        for i in range(at):
            first, phase = (places[i] >> _PHASE_BITS) - _BEFORE, places[i] & (_PHASES - 1)
            if 0 <= first <= n - _PADDED:
                total, weights, near = np.float32(0), table[phase], samples[first:]
                for tap in range(len(weights)):
                    total += weights[tap] * near[tap]
                found[i] = total
            else:  # beyond its ends the signal is zero
                for tap in range(max(-first, 0), min(n - first, _TAPS)):
                    found[i] += table[phase, tap] * samples[first + tap]
    return out
