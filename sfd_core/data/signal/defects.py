"""Signs of a bad measurement in one channel. No test depends on the scale or the offset."""

import math
from collections.abc import Callable, Iterator

import numpy as np

_ABSURD = 1e15  # no sensor gives this in any unit, but a damaged file does
_RAIL_WIDTH = 0.005  # of the channel's range
_PILE_UP = 4  # a sine, the most top-heavy honest signal, reaches 2.4
_MIN_DROP_OUT = 100  # samples
_BLOCKS = 20
_SILENCE = 0.02  # of the loud blocks' RMS
_PIECE = 1 << 16  # values that are looked at together: few enough to stay in the processor's cache


def channel_defect(x: np.ndarray) -> str:
    """What is wrong with the channel, worded to follow its name; "" if nothing is."""
    low, high = float(x.min()), float(x.max())
    if not math.isfinite(high - low) and (bad := _count(x, lambda piece: ~np.isfinite(piece))):
        return f"has {bad:,} missing, NaN or infinite samples"
    if max(-low, high) > _ABSURD:
        return f"is damaged: it reaches {max(-low, high):.0e}"
    if high - low <= 1e-12 * abs(high) or high - low < 1 / _ABSURD:
        return "is dead: its value is constant"
    width = _RAIL_WIDTH * (high - low)
    top = _count(x, lambda piece: piece >= high - width)
    bottom = _count(x, lambda piece: piece <= low + width)
    if top + bottom == len(x):
        return "has only two levels: it is dead, wholly clipped or a pulse signal"
    if clipped := _piled_up(x, 1, high, top, width) + _piled_up(x, -1, low, bottom, width):
        return f"is clipped: {clipped:,} of its {len(x):,} samples sit at the limit"
    if lost := _frozen_samples(x) or _silent_samples(x):
        return f"drops out: it is dead for at least {lost:,} of its {len(x):,} samples"
    return ""


def _pieces(x: np.ndarray) -> Iterator[np.ndarray]:
    """Short stretches of the last axis in double precision, so that no copy of it all is made."""
    step = _PIECE * x.shape[-1] // x.size
    return (np.asarray(x[..., at : at + step], float) for at in range(0, x.shape[-1], step))


def _count(x: np.ndarray, test: Callable[[np.ndarray], np.ndarray]) -> int:
    return sum(int(np.count_nonzero(test(piece))) for piece in _pieces(x))


def _piled_up(x: np.ndarray, sign: int, extreme: float, count: int, width: float) -> int:
    """The `count` of samples at the top (+1) or bottom (−1), if far fewer lie on the next level.

    A coarsely quantised signal repeats its highest value too, but less often than the next one.
    """
    if count < max(8, len(x) / 5000):
        return 0
    rail, upright = sign * extreme - width, (sign * piece for piece in _pieces(x))
    level = max(piece.max(where=piece < rail, initial=-np.inf) for piece in upright)
    on_level = _count(x, lambda piece: sign * piece >= level - width) - count
    return count if count > _PILE_UP * on_level else 0


def _frozen_samples(x: np.ndarray) -> int:
    """The longest run of one value, if it is far longer than quantisation explains."""
    # A quick look first: a run that is long enough would make one of these rows constant.
    size = _MIN_DROP_OUT // 2
    rows = x[: len(x) // size * size].reshape(-1, size)
    if not (rows[:, ::8] == rows[:, :1]).all(axis=1).any():
        return 0
    count, longest, last_change = 0, 0, -1
    for at in range(0, len(x), _PIECE):
        piece = x[at : at + _PIECE + 1]
        changes = np.r_[last_change, at + np.flatnonzero(piece[1:] != piece[:-1])]
        count += len(piece) - len(changes)
        longest, last_change = int(np.diff(changes).max(initial=longest)), int(changes[-1])
    longest = max(longest, len(x) - 1 - last_change)
    chance = (count - longest + 2) / (len(x) - longest + 2)  # of a repeat, outside that run
    by_chance = math.log(len(x)) / -math.log(chance)
    return longest if longest >= max(_MIN_DROP_OUT, min(10 * by_chance, len(x) / 10)) else 0


def _silent_samples(x: np.ndarray) -> int:
    """The stretches where only the converter's noise is left, as when a cable comes off."""
    size = len(x) // _BLOCKS
    if size < _MIN_DROP_OUT:
        return 0
    blocks, sums, squares = x[: size * _BLOCKS].reshape(_BLOCKS, size), 0.0, 0.0
    for piece in _pieces(blocks):
        centred = piece - blocks[:, :1].astype(float)  # else a large offset would swamp the squares
        sums += centred.sum(axis=1)
        squares += np.vecdot(centred, centred)
    levels = np.sort(np.sqrt(np.maximum(squares - sums**2 / size, 0)))
    return size * int(np.count_nonzero(levels < _SILENCE * levels[-3]))  # a knock is not "loud"
