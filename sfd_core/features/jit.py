"""How the hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):
    """Loads machine code without first loading the compiler, a quarter of a cold diagnosis."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles `function` on its first call; it then runs without the interpreter lock.

    The machine code is kept beside the source, or else in the user's cache folder. Where neither
    can be written, each process compiles it anew. Sums may be reordered, so that they vectorise.
    """
    compiled: Any = njit(
        function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}
    )
    with suppress(RuntimeError):
        compiled._cache = _QuickCache(function)
    return compiled
