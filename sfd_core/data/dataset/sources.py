"""The files that a command is asked to diagnose, with what their data sets say about them."""

import glob
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sfd_core.data.dataset.folder import find_sheet, recording_files
from sfd_core.data.dataset.table import match_files
from sfd_core.data.labels.sheet import read_sheet
from sfd_core.data.setup import SETUP_FILE, Setup, read_setup
from sfd_core.errors import DatasetError

_MAX_DEPTH = 4  # how far above a recording its data set folder is looked for


class Source(NamedTuple):
    """A file to diagnose, with what its data set says about it."""

    path: Path
    rpm: float | None
    sample_rate: float | None
    setup: Setup | None


def find_recordings(paths: Iterable[str | Path]) -> list[Source]:
    """The given files, and the recordings in the given folders, each once.

    A file that lies in a data set gets its speed and rate from there, never its label. A path that
    does not exist is kept, so that it is reported in its turn.
    """

    @cache
    def described(folder: Path) -> tuple[Setup, dict[Path, dict[str, Any]]] | None:
        path = find_sheet(folder) if os.access(folder, os.R_OK) else None
        if not (path or os.path.isfile(folder / SETUP_FILE)):  # noqa: PTH113 (never raises)
            return None
        try:
            rows = match_files(read_sheet(path), path, recording_files(folder)) if path else {}
            return read_setup(folder), {folder / file: row for file, row in rows.items()}
        except DatasetError as error:
            raise DatasetError(f"in {folder}, where speeds are looked up, {error}") from error

    def source(path: Path) -> Source:
        absolute = Path(os.path.abspath(path))  # noqa: PTH100 (a link belongs where it lies)
        found = next(filter(None, map(described, absolute.parents[:_MAX_DEPTH])), None)
        if found is None:
            return Source(path, None, None, None)
        setup, row = found[0], found[1].get(absolute, {})
        rpm, rate = (row[name] if row.get(name, 0) > 0 else None for name in ("rpm", "sample_rate"))
        return Source(path, rpm or setup.rpm, rate or setup.sample_rate, setup)

    files: list[Path] = []
    for path in (match for given in map(Path, paths) for match in _expand(given)):
        inside = [path / file for file in recording_files(path)] if path.is_dir() else [path]
        if not inside:
            raise DatasetError(f"there are no recordings in {path}")
        files += inside
    return [source(path) for path in dict.fromkeys(files)]


def _expand(path: Path) -> list[Path]:
    """Windows shells leave wildcards to the program."""
    matches = [] if os.path.exists(path) else glob.glob(str(path))  # noqa: PTH110, PTH207
    return sorted(map(Path, matches)) or [path]
