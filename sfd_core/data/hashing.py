"""Content hashes of files, read again only when a file may have changed."""

import hashlib
import os
import time
from collections.abc import Iterable
from itertools import batched
from pathlib import Path

from sfd_core.data.cache import Cache
from sfd_core.data.readers.contents import MAX_FILE_BYTES
from sfd_core.threads import on_threads

# Some file systems keep times to two seconds: a file this young could change again unnoticed.
_SETTLED_NS = 2 * 10**9
_BATCH = 256


def file_hash(path: str | Path) -> str:
    """The file's SHA-256, or "" if it cannot be read or is past the size limit."""
    try:
        if not Path(path).is_file() or Path(path).stat().st_size > MAX_FILE_BYTES:
            return ""
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError, ValueError:
        return ""


def file_hashes(paths: Iterable[str | Path], cache: Cache | None = None) -> list[str]:
    """`file_hash` of each file, remembered for as long as its size, times and inode stay."""
    cache = cache or Cache()
    names = [os.path.abspath(path) for path in paths]  # noqa: PTH100 (pathlib would double the time)
    keys = [f"sha256 {name!a}" for name in names]
    stamps = [_stamp(name) for name in names]
    known = cache.get(keys)
    hashes = [
        entry[:64].decode() if stamp and entry[64:] == stamp else ""
        for entry, stamp in zip((known.get(key, b"") for key in keys), stamps, strict=True)
    ]
    stale = [at for at, digest in enumerate(hashes) if not digest]
    for batch in batched(stale, _BATCH, strict=False):
        digests = on_threads(file_hash, [names[at] for at in batch], threads=4)
        for at, digest in zip(batch, digests, strict=True):
            hashes[at] = digest
        cache.put({keys[at]: hashes[at].encode() + stamps[at] for at in batch if hashes[at]})
    return hashes


def _stamp(name: str) -> bytes:
    """What changes whenever the content does; empty where that cannot be relied on."""
    try:
        stat = os.stat(name)  # noqa: PTH116
    except OSError, ValueError:
        return b""
    if any(abs(time.time_ns() - at) < _SETTLED_NS for at in (stat.st_mtime_ns, stat.st_ctime_ns)):
        return b""
    return b" %d %d %d %d" % (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
