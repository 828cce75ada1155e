"""The recordings that were sent to the service, kept within a bounded size for their evidence."""

import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sfd_pipeline.store.entry import Entry

KEPT_BYTES = 10**9
"""On each shelf."""
# Neither passes nor junk must displace a reject.
_SHELVES = {"pass": "pass", "faults": "other", "unknown": "other", "invalid": "invalid"}
_SPARE = 0.05  # the share of that room which is freed at a time
_SMALLEST_BYTES = 8192  # what a folder with one file takes on a disk
_ABANDONED_SECONDS = 24 * 3600
_NAME_BYTES = 200


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._room = 0.0  # what may still be added before the folders are measured again
        self._turn = threading.Lock()

    @contextmanager
    def arriving(self, name: str) -> Iterator[Path]:
        """A place for a file of this name. It is deleted afterwards, unless it has been kept."""
        (arriving := self._folder / "arriving").mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=arriving))
        try:
            yield folder / _file_name(name)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def keep(self, file: Path, number: int, entry: Entry) -> None:
        """Keep an arrived file as the recording behind this verdict."""
        size, place = file.stat().st_size, self._place(number, entry)
        place.parent.mkdir(exist_ok=True)
        file.parent.rename(place)
        self._room -= size + _SMALLEST_BYTES

    def find(self, number: int, entry: Entry) -> Path:
        """Where this verdict's recording is, if it is still kept."""
        if not (place := self._place(number, entry)).exists():  # then where release 0.2.0 put it
            place = self._folder / ("pass" if entry.verdict == "pass" else "other") / str(number)
        return place / _file_name(entry.file)

    def _place(self, number: int, entry: Entry) -> Path:
        # The number alone will not do: a new record counts from 1 again.
        return self._folder / _SHELVES[entry.verdict] / f"{number}-{entry.time:%Y%m%d%H%M%S}"

    def make_room(self) -> None:
        """Delete the recordings that do not fit, and what a killed service left behind."""
        if self._room > 0 or not self._turn.acquire(blocking=False):
            return
        try:
            self._room = _SPARE * KEPT_BYTES
            for shelf in set(_SHELVES.values()):
                for folder in _surplus(self._folder / shelf):
                    shutil.rmtree(folder, ignore_errors=True)
            for folder in self._folder.glob("arriving/*"):
                with suppress(FileNotFoundError):
                    if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                        shutil.rmtree(folder, ignore_errors=True)
        finally:
            self._turn.release()


def _surplus(shelf: Path) -> Iterator[Path]:
    """What does not fit. The old and the large give way, so that one file cannot clear a shelf."""
    kept, now = [], time.time()
    for folder in shelf.glob("[0-9]*"):
        with suppress(FileNotFoundError):  # another service may share the folder
            size = sum(file.stat().st_size for file in folder.iterdir()) + _SMALLEST_BYTES
            # If the clock was set back, what seems to lie far ahead is old too.
            age = abs(now - folder.stat().st_mtime), -int(folder.name.partition("-")[0])
            kept.append((age, size, folder))
    room = (1 - _SPARE) * KEPT_BYTES
    newest_first = enumerate(sorted(kept), 1)
    for _, size, folder in sorted((rank * size, size, f) for rank, (_, size, f) in newest_first):
        if size > room:
            yield folder
        else:
            room -= size


def _file_name(name: str) -> str:
    """The end of a sender's path, as a name that any disk takes. The readers need that name."""
    last = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    return last.encode()[-_NAME_BYTES:].decode(errors="ignore").strip().rstrip(". ") or "recording"
