"""The noise floor under the lines of a spectrum."""

import numpy as np


def floor_of(power: np.ndarray, width: int) -> np.ndarray:
    """The median of (..., bins) in blocks of `width` bins, interpolated between the blocks."""
    bins = power.shape[-1]
    width = min(max(width, 5), bins)
    count = bins // width
    blocks = power[..., : count * width].reshape(*power.shape[:-1], count, width)
    medians = np.sort(blocks)[..., width // 2]
    place = np.clip((np.arange(bins) + 0.5) / width - 0.5, 0, count - 1)
    below = place.astype(np.intp)
    share = (place - below).astype(power.dtype)
    return (
        medians[..., below] * (1 - share) + medians[..., np.minimum(below + 1, count - 1)] * share
    )


def over_floor(power: np.ndarray, width: int) -> np.ndarray:
    """Each bin as a multiple of the floor around it."""
    return power / (floor_of(power, width) + np.finfo(power.dtype).tiny)
