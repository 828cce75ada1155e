"""The one check of the arrays that the signal functions take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfd_core.errors import RecordingError


def as_series(x: ArrayLike, min_length: int, purpose: str) -> NDArray[np.float64]:
    """`x` as finite floats with time along the last axis. A lone column is one series."""
    if np.iscomplexobj(x):
        raise RecordingError(f"{purpose} needs real samples, not complex ones")
    series = np.atleast_1d(np.asarray(x, dtype=np.float64))
    if series.ndim == 2 and series.shape[1] == 1:
        series = series[:, 0]
    if series.shape[-1] < min_length:
        raise RecordingError(
            f"{purpose} needs at least {min_length} samples along the last axis, "
            f"but the shape is {series.shape}"
        )
    if not np.isfinite(series).all():
        raise RecordingError(f"{purpose} needs finite samples, but there is NaN or infinity")
    return series
