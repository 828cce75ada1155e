"""Wavelet packet bands: a signal split into bands of equal width, lowest first."""

import numpy as np
import pywt
from numpy.typing import ArrayLike, NDArray

from sfd_core.errors import SfdError
from sfd_core.features.series import as_series

WAVELETS = frozenset(pywt.wavelist(kind="discrete"))


def packet_bands(x: ArrayLike, wavelet: str, level: int) -> NDArray[np.float64]:
    """The wavelet packet coefficients of each series, in order of frequency.

    With an orthogonal wavelet, such as "db4", the bands hold exactly the signal's energy.

    Parameters
    ----------
    x : array_like of shape (..., n)
        A lone column (n, 1) is one series. The last n % 2**level samples are left out, because
        padding would invent signal.
    wavelet : str
        A discrete wavelet of PyWavelets.
    level : int
        How often each band is halved.

    Returns
    -------
    ndarray of shape (..., 2**level, n // 2**level)

    Examples
    --------
    >>> packet_bands(np.ones((2, 2048)), "db4", 3).shape
    (2, 8, 256)
    """
    if wavelet not in WAVELETS:
        raise SfdError(f"{wavelet!r} is not a discrete wavelet; try 'db4'")
    if level < 0:
        raise SfdError(f"the wavelet level must be 0 or more, not {level}")
    series = as_series(x, 2**level, f"a wavelet packet of level {level}")
    usable = series.shape[-1] - series.shape[-1] % 2**level
    offset = series[..., :1]  # kept out of the filters, or a constant would leave rounding noise
    bands = (series[..., :usable] - offset)[..., None, :]
    for _ in range(level):
        halves = np.stack(pywt.dwt(bands, wavelet, mode="periodization"), axis=-2)
        # Every second band was mirrored by downsampling, so its halves come out swapped.
        halves[..., 1::2, :, :] = halves[..., 1::2, ::-1, :]
        bands = halves.reshape(*series.shape[:-1], 2 * bands.shape[-2], halves.shape[-1])
    bands[..., 0, :] += offset * 2 ** (level / 2)
    return bands
