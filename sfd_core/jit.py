"""How the hot loops are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles `function` on its first call; it then runs without the interpreter lock.

    The machine code is kept beside the source, or else in the user's cache folder. Where neither
    can be written, each process compiles it anew. Sums may be reordered, so that they vectorise.
    A kernel may call helpers from its own folder and from `simd` only. In a loop that is to
    vectorise, write `np.maximum` and not `max`.
    """
    # numba notices a change to the kernel's own file, but not to a helper beside it. It names
    # the cached code after the function, so a digest in that name covers the whole folder.
    function.__qualname__ += f"_{_folder_digest(Path(function.__code__.co_filename).parent)}"
    compiled: Any = njit(
        function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}
    )
    with suppress(RuntimeError, OSError):
        compiled.enable_caching()
        _remove_empty_files(Path(compiled.stats.cache_path))
    return compiled


@cache
def _folder_digest(folder: Path) -> str:
    sources = [*sorted(folder.glob("*.py")), Path(__file__).with_name("simd.py")]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]


@cache
def _remove_empty_files(folder: Path) -> None:
    """A power cut can leave numba's files empty, and it would then fail on every run."""
    for path in folder.glob("*.nb[ic]"):
        if not path.stat().st_size:
            path.unlink()
