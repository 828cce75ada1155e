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
"""Of recordings that pass, and as much again of the others, so that passes displace no reject."""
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
        size, place = file.stat().st_size, self.path(number, entry).parent
        place.parent.mkdir(exist_ok=True)
        file.parent.rename(place)
        self._room -= size + _SMALLEST_BYTES

    def path(self, number: int, entry: Entry) -> Path:
        kind = "pass" if entry.verdict == "pass" else "other"
        return self._folder / kind / str(number) / _file_name(entry.file)

    def make_room(self) -> None:
        """Delete the oldest recordings that do not fit, and what a killed service left behind."""
        if self._room > 0 or not self._turn.acquire(blocking=False):
            return
        try:
            self._room = _SPARE * KEPT_BYTES
            for kind in ("pass", "other"):
                kept, total = self._folder.glob(f"{kind}/[0-9]*"), 0
                for folder in sorted(kept, key=lambda each: int(each.name), reverse=True):
                    with suppress(FileNotFoundError):  # another service may share the folder
                        total += sum(f.stat().st_size for f in folder.iterdir()) + _SMALLEST_BYTES
                    if total > (1 - _SPARE) * KEPT_BYTES:
                        shutil.rmtree(folder, ignore_errors=True)
            for folder in self._folder.glob("arriving/*"):
                with suppress(FileNotFoundError):
                    if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                        shutil.rmtree(folder, ignore_errors=True)
        finally:
            self._turn.release()


def _file_name(name: str) -> str:
    """The end of a sender's path, as a name that any disk takes. The readers need that name."""
    last = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    return last.encode()[-_NAME_BYTES:].decode(errors="ignore").strip().rstrip(". ") or "recording"
