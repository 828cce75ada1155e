"""The time-synchronous average (TSA): what repeats with each turn of one gear."""

import numpy as np


def split_tsa(signal: np.ndarray, teeth: int) -> tuple[np.ndarray, np.ndarray]:
    """Split (channels, engagements, points) into a gear's TSA and the residual without it.

    The TSA has the shape (channels, teeth, points).
    """
    channels, engagements, points = signal.shape
    turns, whole = engagements // teeth, engagements // teeth * teeth
    by_turn = signal[:, :whole].reshape(channels, turns, teeth * points)
    tsa = (np.full(turns, 1 / turns, signal.dtype) @ by_turn).reshape(channels, teeth, points)
    return tsa, signal - tsa.take(np.arange(engagements) % teeth, axis=1)
