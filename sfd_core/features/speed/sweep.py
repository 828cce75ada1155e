"""The speed over time in a run-up or a coast-down, from the ridges of a spectrogram."""

import numpy as np
from scipy import fft

from sfd_core.features.signal import TOP, Signal, hann, power_of
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.ridge import best_ridge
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
    signal: Signal, orders: tuple[float, ...], slowest: float, fastest: float
) -> ShaftAngle | None:
    """A rough angle, from the harmonics of these orders; None if the speed is steady.

    At some moment the speed must lie between the two expected ones, in turns per sample.
    """
    n = signal.n
    frame = fft.next_fast_len(int(_PERIODS / min(orders) / np.sqrt(slowest * fastest)), real=True)
    if n < frame * _FEWEST_FRAMES / 2:
        return None
    frames = np.lib.stride_tricks.sliding_window_view(signal.flat, frame, axis=-1)[:, :: frame // 2]
    power = power_of(fft.rfft(frames * hann(frame), 2 * frame)).sum(axis=0)[:, : int(TOP * frame)]
    level = np.log1p(power / np.median(power))
    level -= level.mean(axis=1, keepdims=True)

    speeds = np.exp(np.arange(np.log(slowest / _REACH), np.log(fastest * _REACH), _STEP))
    lines = np.outer(orders, np.arange(1, _HARMONICS + 1)).ravel()
    evidence = _evidence(level, np.outer(speeds, lines) * 2 * frame)
    widest = int(np.ceil(_STEEPEST / len(evidence) / _STEP))
    path = best_ridge(evidence, widest, _CHANGE_COST, (slowest <= speeds) & (speeds <= fastest))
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
