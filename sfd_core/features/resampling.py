"""Reading a band-limited signal between its samples."""

import numpy as np

from sfd_core import simd
from sfd_core.jit import kernel
from sfd_core.simd import WIDTH

_TAPS, _PHASES = 12, 512  # of the windowed sinc
_BEFORE = _TAPS // 2 - 1  # taps before the sample that a position follows


def resample(
    signal: np.ndarray, x: np.ndarray, positions: np.ndarray, step: float, count: int
) -> np.ndarray:
    """(rows, n) at `count` even steps from `x[0]`, where each `x` lies at a fractional sample."""
    samples = np.ascontiguousarray(signal, np.float32)
    return _resample(samples, x, positions, float(step), count, _SINC)


def _sinc_table() -> np.ndarray:
    offset = np.arange(_TAPS) - _BEFORE - np.linspace(0, 1, _PHASES + 1)[:, None]
    table = np.sinc(offset) * np.cos(np.pi * offset / (_TAPS + 1)) ** 2
    table /= table.sum(axis=1, keepdims=True)
    return np.pad(table, ((0, 0), (0, WIDTH - _TAPS))).astype(np.float32)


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
    out, at = np.zeros((rows, count), np.float32), 0
    for piece in range(len(x) - 1):
        start, end = x[piece] - x[0], x[piece + 1] - x[0]
        slope = (positions[piece + 1] - positions[piece]) / (end - start)
        while at < count and at * step < end:
            position = positions[piece] + (at * step - start) * slope
            first = int(position) - _BEFORE
            phase = int((position - int(position)) * _PHASES + 0.5)
            if 0 <= first <= n - WIDTH:
                weights = simd.load(table, phase * WIDTH)
                for row in range(rows):
                    nearby = simd.load(signal, row * n + first)
                    out[row, at] = simd.total(simd.multiply(weights, nearby))
            else:  # beyond its ends the signal is zero
                for tap in range(max(-first, 0), min(n - first, _TAPS)):
                    for row in range(rows):
                        out[row, at] += table[phase, tap] * signal[row, first + tap]
            at += 1
    return out
