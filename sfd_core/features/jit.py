"""How the hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles `function` on its first call; it then runs without the interpreter lock.

    The machine code is kept beside the source, or else in the user's cache folder. Where neither
    can be written, each process compiles it anew. Sums may be reordered, so that they vectorise.
    """
    compiled = njit(function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled
