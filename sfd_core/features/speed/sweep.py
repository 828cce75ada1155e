"""The speed over time in a run-up or a coast-down, from the ridges of a spectrogram."""

import numpy as np
from scipy import fft

from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.mesh import whiten
from sfd_core.features.window import TOP
from sfd_core.jit import kernel

_HARMONICS = 8  # higher ones are smeared while the speed changes
_PERIODS = 16  # of the lowest order in a frame, which resolves its harmonics
_FEWEST_FRAMES = 6
_REACH = 2.2  # the factor by which the speed may stray from the expected one
_STEP = 0.004  # between candidate speeds, in their logarithm
_STEEPEST = 2.0  # the most that the logarithm of the speed changes in one window's time
_CHANGE_COST = 0.03  # for each step squared, in the units of the evidence; it keeps noise out
STEADY = 1.02
"""A speed that varies by less than this factor can be followed by the phase of the mesh alone."""


def follow_sweep(
    vibration: np.ndarray, orders: tuple[float, ...], slowest: float, fastest: float
) -> ShaftAngle | None:
    """A rough angle, from the harmonics of these orders; None if the speed is steady.

    At some moment the speed must lie between the two expected ones, in turns per sample.
    """
    n = vibration.shape[-1]
    frame = fft.next_fast_len(int(_PERIODS / min(orders) / np.sqrt(slowest * fastest)), real=True)
    if n < frame * _FEWEST_FRAMES / 2:
        return None
    flat = fft.irfft(whiten(fft.rfft(vibration.astype(np.float32), fft.next_fast_len(n, True))))
    frames = np.lib.stride_tricks.sliding_window_view(flat[:, :n], frame, axis=-1)[:, :: frame // 2]
    power = (np.abs(fft.rfft(frames * np.hanning(frame).astype("f4"), 2 * frame)) ** 2).sum(axis=0)
    level = np.log1p(power[:, : int(TOP * frame)] / np.median(power[:, : int(TOP * frame)]))
    level -= level.mean(axis=1, keepdims=True)

    speeds = np.exp(np.arange(np.log(slowest / _REACH), np.log(fastest * _REACH), _STEP))
    lines = np.outer(orders, np.arange(1, _HARMONICS + 1)).ravel()
    evidence = _evidence(level, np.outer(speeds, lines) * 2 * frame)
    widest = int(np.ceil(_STEEPEST / len(evidence) / _STEP))
    path = _best_path(evidence, (slowest <= speeds) & (speeds <= fastest), widest)
    centres = (np.arange(len(path)) + 1) * (frame // 2)
    positions = np.linspace(0, n - 1, 4 * len(path))
    speed = _smooth(centres, speeds[path], positions, width=1.5 * frame)
    if speed.max() < STEADY * speed.min() or speed.min() <= 0:
        return None
    turns = np.r_[0, np.cumsum((speed[1:] + speed[:-1]) / 2 * np.diff(positions))]
    return ShaftAngle(turns, positions)


def _smooth(x: np.ndarray, y: np.ndarray, at: np.ndarray, width: float) -> np.ndarray:
    """Local linear regression with Gaussian weights, which keeps a ramp straight to its ends."""
    gap = (x - at[:, None]) / width
    weight = np.exp(-(gap**2) / 2)
    weight *= (weight * gap**2).sum(1, keepdims=True) - gap * (weight * gap).sum(1, keepdims=True)
    return weight @ y / weight.sum(axis=1)


def _best_path(evidence: np.ndarray, expected: np.ndarray, widest: int) -> np.ndarray:
    """The ridge through (frames, speeds) that passes through an expected speed (Viterbi)."""
    before, came_from = _best_totals(evidence, widest)
    after, goes_to = (each[::-1] for each in _best_totals(evidence[::-1].copy(), widest))
    totals = np.where(expected, before + after - evidence, -np.inf)
    path = np.empty(len(evidence), int)
    anchor, speed = np.unravel_index(totals.argmax(), totals.shape)
    path[anchor] = speed
    for at in range(anchor, 0, -1):
        path[at - 1] = came_from[at, path[at]]
    for at in range(anchor, len(path) - 1):
        path[at + 1] = goes_to[at, path[at]]
    return path


@kernel
def _evidence(level: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """(frames, speeds): the level summed over each speed's lines, which lie at these bins."""
    evidence = np.zeros((len(level), len(bins)), np.float32)
    for speed in range(len(bins)):
        for line in bins[speed]:
            below = int(line)
            if below + 1 < level.shape[1]:
                share = np.float32(line - below)
                for at in range(len(level)):
                    low, high = level[at, below], level[at, below + 1]
                    evidence[at, speed] += low + share * (high - low)
    return evidence


@kernel
def _best_totals(evidence: np.ndarray, widest: int) -> tuple[np.ndarray, np.ndarray]:
    """The evidence of the best path up to each frame and speed, and its speed a frame earlier."""
    totals, origin = evidence.copy(), np.zeros(evidence.shape, np.int32)
    speeds = evidence.shape[1]
    for at in range(1, len(evidence)):
        for speed in range(speeds):
            best = -np.inf
            for other in range(max(speed - widest, 0), min(speed + widest + 1, speeds)):
                total = totals[at - 1, other] - _CHANGE_COST * (other - speed) ** 2
                if total > best:
                    best, origin[at, speed] = total, other
            totals[at, speed] += best
    return totals, origin
