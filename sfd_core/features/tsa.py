"""The time-synchronous average (TSA): what repeats with each turn of one gear."""

import numpy as np


def split_tsa(signal: np.ndarray, teeth: int) -> tuple[np.ndarray, np.ndarray]:
    """Split (channels, engagements, points) into a gear's TSA and the residual without it.

    The TSA has the shape (channels, teeth, points).
    """
    channels, engagements, points = signal.shape
    whole_turns = signal[:, : engagements // teeth * teeth]
    tsa = whole_turns.reshape(channels, -1, teeth, points).mean(axis=1)
    return tsa, signal - tsa[:, np.arange(engagements) % teeth]
