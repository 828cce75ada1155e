"""The files that a command is asked to diagnose, with what their data sets say about them."""

import glob
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from sfd_core.data.dataset.folder import find_sheet, possible_recordings
from sfd_core.data.dataset.rows import Rows, describe_files, describe_names
from sfd_core.data.labels.sheet import NoSheetError
from sfd_core.data.setup import SETUP_FILE, Setup, read_setup
from sfd_core.errors import DatasetError

_MAX_DEPTH = 4  # how far above a recording its data set folder is looked for


class Source(NamedTuple):
    """A file to diagnose, with what its data set says about it, but for its label."""

    path: Path
    rpm: float | None = None
    sample_rate: float | None = None
    setup: Setup | None = None
    unit: str = ""
    time: str = ""
    """In ISO 8601, from the sheet or the file's name. Else the recording may have its own."""
    conditions: Mapping[str, str] = MappingProxyType({})
    warning: str = ""
    """Why a label sheet above the file could not be used."""


class _Folder(NamedTuple):
    setup: Setup | None  # None if the folder is no data set
    rows: Rows = Rows({}, [], [])
    warning: str = ""


def find_recordings(paths: Iterable[str | Path]) -> list[Source]:
    """The given files, and whatever may be a recording in the given folders, each once.

    A path that does not exist is kept, so that it is reported in its turn.
    """
    files: list[Path] = []
    for path in (match for given in map(Path, paths) for match in _expand(given)):
        inside = [path / file for file in possible_recordings(path)] if path.is_dir() else [path]
        if not inside:
            raise DatasetError(f"there are no recordings in {path}")
        files += inside
    described = cache(_describe)

    def source(path: Path) -> Source:
        absolute, warning = Path(os.path.abspath(path)), ""  # noqa: PTH100 (a link belongs where it lies)
        for folder in absolute.parents[:_MAX_DEPTH]:
            setup, rows, trouble = described(folder)
            warning = warning or trouble
            if setup:
                row = rows.by_file.get(absolute.relative_to(folder).as_posix(), {})
                rpm, rate = (row[n] if row.get(n, 0) > 0 else None for n in ("rpm", "sample_rate"))
                return Source(
                    path,
                    rpm or setup.rpm,
                    rate or setup.sample_rate,
                    setup,
                    row.get("unit", ""),
                    row.get("time", ""),
                    {name: row[name] for name in rows.conditions if row.get(name)},
                    warning,
                )
        return Source(path, warning=warning)

    return [source(path) for path in dict.fromkeys(files)]


def _describe(folder: Path) -> _Folder:
    """A folder is a data set if it has a dataset.toml, or a label sheet that lists its files."""
    has_setup = os.path.isfile(folder / SETUP_FILE)  # noqa: PTH113 (never raises)
    try:
        setup = read_setup(folder) if has_setup else Setup()
    except DatasetError as error:
        raise DatasetError(f"in {folder}, which says how its files are read, {error}") from error
    files, warning = [], ""
    try:
        sheet = find_sheet(folder) if os.access(folder, os.R_OK) else None
        files = possible_recordings(folder) if sheet or setup.file_pattern else []
        if sheet:
            rows = describe_files(files, setup, sheet)
            if has_setup or not rows.by_file.keys().isdisjoint(files):
                return _Folder(setup, rows)
    except DatasetError as error:
        if has_setup or not isinstance(error, NoSheetError):
            warning = f"The label sheet in {folder} is not used, nor any speed in it: {error}."
    if not has_setup:
        return _Folder(None, warning=warning)
    return _Folder(setup, describe_names(files, setup), warning)


def _expand(path: Path) -> list[Path]:
    """Windows shells leave wildcards to the program."""
    matches = [] if os.path.exists(path) else glob.glob(str(path))  # noqa: PTH110, PTH207
    return sorted(map(Path, matches)) or [path]
