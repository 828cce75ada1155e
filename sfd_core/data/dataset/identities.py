"""Digests by which a model knows the recordings and units that it has learnt from."""

import hashlib
from typing import TYPE_CHECKING

import numpy as np

from sfd_core.data.decoding import spelling_key

if TYPE_CHECKING:
    import pandas as pd


def identities(recordings: pd.DataFrame) -> np.ndarray:
    """(recordings, 2) digests of each one's signal and unit; 0 where it has none."""

    def digest(text: str) -> int:
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7]) if text else 0

    pairs = zip(recordings["signal_id"], recordings["unit"], strict=True)
    digests = [(digest(signal), digest(spelling_key(unit))) for signal, unit in pairs]
    return np.array(digests, np.int64).reshape(-1, 2)
