"""Sums of the similarity exp(-d**n) over all pairs of templates, d being their Chebyshev distance.

Every function takes centred templates (series, k, count) in units of the tolerance, and returns
one sum a series, each pair counted once.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sfd_core.features.jit import kernel
from sfd_core.features.lanes import (
    WIDTH,
    absolute,
    add,
    decay,
    load,
    maximum,
    multiply,
    repeat,
    store,
    subtract,
    total,
)

_FAR = 64.0
_TILE = 1024
_MASK = np.repeat(np.float32([0, _FAR]), WIDTH)
_STEP = 0.38
_NODES = np.arange(WIDTH, dtype=np.float32) - np.float32(WIDTH // 2 - 1)
_NORM = 2 * _STEP / math.sqrt(math.pi)
_BUCKET = 128
