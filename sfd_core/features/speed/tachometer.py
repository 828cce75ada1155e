"""The shaft's angle from a tachometer's pulses."""

from dataclasses import replace

import numpy as np

from sfd_core.features.speed.angle import ShaftAngle

_FEWEST_TURNS = 3
_LONGEST_GAP = 2.5  # times the time between pulses, at either end of a window
_LARGEST_JUMP = 0.4  # in the log of the time between pulses; a lost pulse makes it 0.69


def angle_from_tacho(tacho: np.ndarray, pulses_per_rev: float) -> ShaftAngle | None:
    """Follow the tachometer's rising edges; None unless they are regular all the way through."""
    low, high = np.sort(tacho)[[2, -3]]  # once-a-turn pulses may be only a few samples wide
    upper, lower = low + 0.6 * (high - low), low + 0.3 * (high - low)
    decided = np.flatnonzero((tacho > upper) | (tacho < lower))  # hysteresis against noisy edges
    after = decided[1:][np.diff((tacho[decided] > upper).astype(np.int8)) > 0]
    edges = after - (tacho[after] - upper) / (tacho[after] - tacho[after - 1])
    steps = np.diff(edges)
    too_few = len(steps) < _FEWEST_TURNS * max(pulses_per_rev, 1)
    if too_few or np.abs(np.diff(np.log(steps))).max() > _LARGEST_JUMP:
        return None
    # A tachometer that falls silent would leave that part of the window out of the analysis.
    if edges[0] > _LONGEST_GAP * steps[0] or len(tacho) - edges[-1] > _LONGEST_GAP * steps[-1]:
        return None
    # Averaging over one turn cancels the uneven spacing of the marks.
    marks = max(round(pulses_per_rev), 1)
    edges = np.convolve(edges, np.ones(marks) / marks, "valid")
    return ShaftAngle(np.arange(len(edges)) / pulses_per_rev, edges, "tachometer")


def smoothed(angle: ShaftAngle) -> ShaftAngle:
    """With cubic curves between the pulses, as straight lines would lag in a run-up."""
    pulses = len(angle.turns)
    steps = np.arange(0, pulses - 0.99, 1 / 8)
    first = np.clip(steps.astype(int) - 1, 0, pulses - 4)
    t, (a, b, c, d) = steps - first, angle.positions[first + np.arange(4)[:, None]]
    # Newton's polynomial through the four nearest pulses.
    positions = a + t * (
        b - a + (t - 1) / 2 * (c - 2 * b + a + (t - 2) / 3 * (d - 3 * (c - b) - a))
    )
    return replace(
        angle, turns=np.interp(steps, np.arange(pulses), angle.turns), positions=positions
    )
