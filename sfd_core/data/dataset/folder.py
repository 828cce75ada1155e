"""The files of a data set folder, and how a label sheet's paths are matched to them."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sfd_core.data.formats import READERS, extension, is_text, read_head, reader_by_content
from sfd_core.data.setup import SETUP_FILE, read_setup
from sfd_core.errors import DatasetError

SHEETS = ("labels.csv", "labels.xlsx", "labels.xls")
_HIDDEN = (".", "~$", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")
_PAPERWORK = re.compile(r"(labels|readme|notes|licen[cs]e)(?![a-z]).*\.(csv|tsv|txt)")
# Documents, pictures, programs and companions of recordings. Any other binary file may hold one.
_NEVER_RECORDINGS = frozenset(
    """.pdf .doc .docx .odt .rtf .ppt .pptx .md .html .htm .png .jpg .jpeg .gif .bmp .svg .tif .tiff
    .heic .webp .fig .toml .ini .jsonl .py .pyc .ipynb .m .vi .exe .dll .lnk .db .sfd .tdms_index
    """.split()  # noqa: SIM905
)


def dataset_files(folder: str | Path) -> dict[str, os.stat_result]:
    """The recordings, label sheet and dataset.toml, by relative POSIX path, in sorted order."""
    found, extensions = {}, _extensions(Path(folder))
    for file, entry in _walk(Path(folder)):
        with suppress(FileNotFoundError):  # it vanished meanwhile, or is a broken link
            if file.lower() in (*SHEETS, SETUP_FILE) or _is_recording(entry, extensions):
                found[file] = entry.stat()
    return dict(sorted(found.items()))


def recording_files(folder: Path) -> list[str]:
    return [file for file in dataset_files(folder) if file.lower() not in (*SHEETS, SETUP_FILE)]


def possible_recordings(folder: Path) -> list[str]:
    """The recordings, and every other file that may be one."""
    extensions = _extensions(folder)
    return sorted(
        file
        for file, entry in _walk(folder)
        if _is_recording(entry, extensions) or _may_be_recording(entry)
    )


def _extensions(folder: Path) -> Collection[str]:
    with suppress(DatasetError):  # it is reported where the keys are needed
        return {*READERS, *read_setup(folder).extensions}
    return READERS


def _is_recording(entry: os.DirEntry[str], extensions: Collection[str]) -> bool:
    """By its extension; by its content if it has none, or is named like paperwork."""
    name = entry.name.lower()
    if extension(name) in extensions and not _PAPERWORK.fullmatch(name):
        return True
    if name in SHEETS or (extension(name) and extension(name) not in extensions):
        return False
    head = _head(entry)
    lists_files = name.startswith("labels") and re.search(rb"(?i)file|path", head[:1000])
    return bool(reader_by_content(head)) and not lists_files


def _may_be_recording(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    if extension(name) in _NEVER_RECORDINGS or re.match(r"labels.*\.(csv|tsv|txt|xls)", name):
        return False
    if any(f"{known}." in name for known in READERS) and not _PAPERWORK.match(name):
        return True  # as in a.wav.part
    head = _head(entry)
    return not is_text(head) or bool(reader_by_content(head))


def _head(entry: os.DirEntry[str]) -> bytes:
    """A file that cannot be opened counts as binary, of an unknown kind."""
    try:
        return read_head(Path(entry)) if entry.is_file() else b""
    except OSError:
        return b"\0"


def _walk(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The files that are not hidden, each with its relative POSIX path."""
    pending = [(folder, "", frozenset[Path]())]
    while pending:
        directory, prefix, parents = pending.pop()
        if (real := directory.resolve()) in parents:  # a link back to a folder above
            continue
        for entry in _entries(directory):
            if entry.is_dir():
                pending.append((directory / entry.name, f"{prefix}{entry.name}/", parents | {real}))
            else:
                yield prefix + entry.name, entry


def find_sheet(folder: Path) -> Path | None:
    sheets = sorted(entry.name for entry in _entries(folder) if entry.name.lower() in SHEETS)
    if len(sheets) > 1:
        raise DatasetError(f"{folder} has both {' and '.join(sheets)}; keep only one of them")
    return folder / sheets[0] if sheets else None


def _entries(directory: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return [entry for entry in entries if not entry.name.startswith(_HIDDEN)]
    except FileNotFoundError, NotADirectoryError:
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
