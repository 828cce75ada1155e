"""The noise floor under the lines of a spectrum."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sfd_core.jit import kernel

FLOOR_BLOCKS = 200  # across a spectrum: narrower than a resonance, far wider than a line
LOUDEST_LINE = 3.5
"""In the log of its power over the floor, so 15 dB. A louder line counts no more: it may be hum."""


def median(values: ArrayLike, axis: int | None = None) -> Any:
    """Of finite values. NumPy's is several times slower on the small arrays of one verdict."""
    ranked = np.sort(values, axis)
    count = ranked.shape[axis or 0]
    return (ranked.take((count - 1) // 2, axis) + ranked.take(count // 2, axis)) / 2


def floor_of(power: np.ndarray, width: int) -> np.ndarray:
    """The median of (rows, bins) in blocks of `width` bins, interpolated between the blocks."""
    rows, bins = power.shape
    width = min(max(width, 5), bins)
    blocks = power[:, : bins // width * width].reshape(rows, -1, width)
    return _joined(
        np.sort(blocks)[..., width // 2].astype(np.float32), (width - 1) / 2, width, bins
    )


def over_floor(power: np.ndarray, width: int) -> np.ndarray:
    """Each bin as a multiple of the floor around it."""
    return power / (floor_of(power, width) + np.finfo(np.float32).tiny)


@kernel
def _joined(medians: np.ndarray, centre: float, width: int, bins: int) -> np.ndarray:
    """Straight lines from bin `centre` of each block to that of the next, level at the ends."""
    rows, count = medians.shape
    floor, middle = np.empty((rows, bins), np.float32), int(np.ceil(centre))
    first = np.float32(middle - centre)
    for row in range(rows):
        floor[row, :middle] = medians[row, 0]
        for block in range(count - 1):
            level, line = medians[row, block], floor[row, middle + block * width :]
            slope = (medians[row, block + 1] - level) / np.float32(width)
            for at in range(width):
                line[at] = level + slope * (np.float32(at) + first)
        floor[row, middle + (count - 1) * width :] = medians[row, count - 1]
    return floor
