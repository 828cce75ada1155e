"""The files of a data set folder, and how a label sheet's paths are matched to them."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sfd_core.data.readers import READERS
from sfd_core.data.setup import SETUP_FILE
from sfd_core.errors import DatasetError

SHEETS = ("labels.csv", "labels.xlsx", "labels.xls")
_HIDDEN = (".", "~$", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")
_PAPERWORK = re.compile(r"(labels|readme|notes|licen[cs]e)(?![a-z]).*\.(csv|tsv|txt)")


def is_recording(name: str) -> bool:
    """Whether a file of this name, without its folders, is taken for a recording."""
    name = name.lower()
    return name[name.rfind(".") :] in READERS and not _PAPERWORK.fullmatch(name)


def dataset_files(folder: str | Path) -> dict[str, os.stat_result]:
    """The recordings, label sheet and dataset.toml, by relative POSIX path, in sorted order."""
    found = {}
    pending = [(Path(folder), "", frozenset[Path]())]
    while pending:
        directory, prefix, parents = pending.pop()
        if (real := directory.resolve()) in parents:  # a link back to a folder above
            continue
        for entry in _entries(directory):
            name = entry.name
            with suppress(FileNotFoundError):  # it vanished meanwhile, or is a broken link
                if entry.is_dir():
                    pending.append((directory / name, f"{prefix}{name}/", parents | {real}))
                elif is_recording(name) or (prefix + name).lower() in (*SHEETS, SETUP_FILE):
                    found[prefix + name] = entry.stat()
    return dict(sorted(found.items()))


def recording_files(folder: Path) -> list[str]:
    return [file for file in dataset_files(folder) if is_recording(file.rpartition("/")[2])]


def find_sheet(folder: Path) -> Path | None:
    sheets = sorted(entry.name for entry in _entries(folder) if entry.name.lower() in SHEETS)
    if len(sheets) > 1:
        raise DatasetError(f"{folder} has both {' and '.join(sheets)}; keep only one of them")
    return folder / sheets[0] if sheets else None


def _entries(directory: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return [entry for entry in entries if not entry.name.startswith(_HIDDEN)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise DatasetError(f"the folder {directory} cannot be read: {error.strerror}") from error


class FileFinder:
    """Finds the file that a cell means, whatever its slashes, letter case or missing extension."""

    def __init__(self, folder: Path, files: Iterable[str]) -> None:
        self._folder = folder
        self._files = set(files)
        self._folder_name = _fold(folder.resolve().name)
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in sorted(self._files):
            path = _fold(file)
            for spelling in (path, path.rpartition(".")[0]):
                self._by_path[spelling].append(file)
                self._by_name[spelling.rpartition("/")[2]].append(file)

    def find(self, cell: str) -> list[str]:
        """Every file that fits; if none does, the cell's own path."""
        path = re.sub(r"(?<![^/])\./|(?<=[^/]/)/+", "", cell.strip("\"'").replace("\\", "/"))
        if path in self._files:
            return [path]
        folded = _fold(path)
        if found := self._by_path.get(folded) or self._by_name.get(folded):
            return found
        # A path from another PC, or from the folder above: drop what leads up to the data set.
        parts = folded.split("/")
        inside = self._folder_name in parts[:-1]
        foreign = re.match(r"/|[a-z]:", folded) and not os.path.exists(self._folder / path)  # noqa: PTH110
        if inside or foreign:
            starts = [parts.index(self._folder_name) + 1] if inside else range(1, len(parts))
            for start in starts:
                if found := self._by_path.get("/".join(parts[start:])):
                    return found
        return [path]


def _fold(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold()
