"""Signs of a bad measurement in one channel. No test depends on the scale or the offset."""

import math

import numpy as np

_ABSURD = 1e15  # no sensor gives this in any unit, but a damaged file does
_RAIL_WIDTH = 0.005  # of the channel's range
_PILE_UP = 4  # a sine, the most top-heavy honest signal, reaches 2.4
_MIN_DROP_OUT = 100  # samples
_BLOCKS = 20
_SILENCE = 0.02  # of the loud blocks' RMS


def channel_defect(x: np.ndarray) -> str:
    """What is wrong with the channel, worded to follow its name; "" if nothing is."""
    low, high = float(x.min()), float(x.max())
    if not math.isfinite(high - low) and (bad := np.count_nonzero(~np.isfinite(x))):
        return f"has {bad:,} missing, NaN or infinite samples"
    if max(-low, high) > _ABSURD:
        return f"is damaged: it reaches {max(-low, high):.0e}"
    if high - low <= 1e-12 * abs(high) or high - low < 1 / _ABSURD:
        return "is dead: its value is constant"
    width = _RAIL_WIDTH * (high - low)
    top, bottom = x >= high - width, x <= low + width
    if (top | bottom).all():
        return "has only two levels: it is dead, wholly clipped or a pulse signal"
    if clipped := _piled_up(x, top, width) + _piled_up(-x, bottom, width):
        return f"is clipped: {clipped:,} of its {len(x):,} samples sit at the limit"
    if lost := _frozen_samples(x) or _silent_samples(x):
        return f"drops out: it is dead for at least {lost:,} of its {len(x):,} samples"
    return ""


def _piled_up(x: np.ndarray, at_rail: np.ndarray, width: float) -> int:
    """The samples at the top, if they far outnumber those on the next level down.

    A coarsely quantised signal repeats its highest value too, but less often than the next one.
    """
    count = int(np.count_nonzero(at_rail))
    if count < max(8, len(x) / 5000):
        return 0
    below = x[~at_rail]
    return count if count > _PILE_UP * np.count_nonzero(below >= below.max() - width) else 0


def _frozen_samples(x: np.ndarray) -> int:
    """The longest run of one value, if it is far longer than quantisation explains."""
    repeats = x[1:] == x[:-1]
    count = np.count_nonzero(repeats)
    if count < _MIN_DROP_OUT - 1:
        return 0
    longest = int(np.diff(np.flatnonzero(~repeats), prepend=-1, append=len(repeats)).max())
    chance = (count - longest + 2) / (len(x) - longest + 2)  # of a repeat, outside that run
    by_chance = math.log(len(x)) / -math.log(chance)
    return longest if longest >= max(_MIN_DROP_OUT, min(10 * by_chance, len(x) / 10)) else 0


def _silent_samples(x: np.ndarray) -> int:
    """The stretches where only the converter's noise is left, as when a cable comes off."""
    size = len(x) // _BLOCKS
    if size < _MIN_DROP_OUT:
        return 0
    levels = np.sort(x[: size * _BLOCKS].reshape(_BLOCKS, size).std(axis=1))
    return size * int(np.count_nonzero(levels < _SILENCE * levels[-3]))  # a knock is not "loud"
