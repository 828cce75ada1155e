"""A data set: a folder of recordings, with labels from a sheet or from sub-folder names."""

from __future__ import annotations

import glob
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sfd_core.data.decoding import spelling_key
from sfd_core.data.folder import FileFinder, dataset_files, find_sheet, recording_files
from sfd_core.data.labels import canonical_label, spell_alike
from sfd_core.data.problem import Problem
from sfd_core.data.readers import read_recording
from sfd_core.data.recording import Recording
from sfd_core.data.setup import SETUP_FILE, Setup, read_setup
from sfd_core.data.sheet import SPLITS, Sheet, read_sheet
from sfd_core.errors import DatasetError

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Dataset", "Source", "condition_columns", "dataset_files", "find_recordings"]

_DEFAULTS = {"faults": "", "unit": "", "rpm": math.nan, "sample_rate": math.nan, "split": ""}
# Columns that the survey adds; a condition of such a name is renamed.
_RESERVED = {"sha256", "signal_id", "n_channels", "n_samples", "channel_names", "channel_units"}
_RESERVED |= {"problem", "group"}
_INBOXES = {"new", "inbox", "incoming"}
_MAX_DEPTH = 4  # how far above a recording its data set folder is looked for


@dataclass(frozen=True, eq=False)
class Dataset:
    """`table` has one row a recording, sorted by file.

    Its columns are file, faults ("" if unlabelled), unit, rpm, sample_rate (the sheet's), split,
    and then the operating conditions. `problems` are those of the sheet and of dataset.toml.
    """

    folder: Path
    setup: Setup
    table: pd.DataFrame
    problems: tuple[Problem, ...] = ()

    @classmethod
    def open(cls, folder: str | Path) -> Dataset:
        """Raises DatasetError if the labels or dataset.toml have mistakes."""
        dataset = cls.inspect(folder)
        if errors := [str(problem) for problem in dataset.problems if problem.severity == "error"]:
            more = f"\n`sfd check` lists all {len(errors)} errors." if len(errors) > 5 else ""
            raise DatasetError("\n".join(errors[:5]) + more)
        return dataset

    @classmethod
    def inspect(cls, folder: str | Path) -> Dataset:
        """As much of the data set as can be made out, whatever its `problems`."""
        import pandas as pd

        folder = Path(folder).resolve()
        if not folder.is_dir():
            raise DatasetError(f"there is no data set folder at {folder}")
        files = recording_files(folder)
        problems: list[Problem] = []
        setup, rows, conditions = Setup(), dict[str, dict[str, Any]](), list[str]()
        try:
            setup = read_setup(folder)
        except DatasetError as error:
            message = str(error).removeprefix(f"{SETUP_FILE}: ")
            problems.append(Problem("error", SETUP_FILE, message, "Correct the file."))
        try:
            if path := find_sheet(folder):
                sheet = read_sheet(path)
                rows, conditions = _match_files(sheet, path, files), sheet.conditions
                problems += sheet.problems
            else:
                rows = {file: _label_by_folder(file) for file in files}
        except DatasetError as error:
            problems.append(Problem("error", "", str(error), "Correct the labels."))
        defaults = _DEFAULTS | dict.fromkeys(conditions, "")
        table = pd.DataFrame(
            [defaults | rows.get(file, {}) | {"file": file} for file in sorted({*files, *rows})],
            columns=["file", *defaults],
        ).astype({"file": str} | {name: type(value) for name, value in defaults.items()})
        table["faults"] = pd.Series(spell_alike(table["faults"].tolist()), dtype=str)
        table["rpm"] = table["rpm"].fillna(setup.rpm or math.nan)
        for name in ("unit", *conditions):
            first: dict[str, str] = {}
            cells = [first.setdefault(spelling_key(cell), cell) for cell in table[name].tolist()]
            table[name] = pd.Series(cells, dtype=str)
        table = table.rename(columns={name: f"{name} (sheet)" for name in _RESERVED})
        return cls(folder, setup, table, tuple(problems))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def conditions(self) -> tuple[str, ...]:
        return condition_columns(self.table)

    def read(self, row: Any) -> Recording:
        """The recording of a row of `table` or of a survey, as a Series, named tuple or mapping."""
        file, rpm, rate = (
            row[name] if isinstance(row, Mapping) else getattr(row, name)
            for name in ("file", "rpm", "sample_rate")
        )
        return replace(read_recording(self.folder / file, rate, setup=self.setup), rpm=rpm)


def condition_columns(recordings: pd.DataFrame) -> tuple[str, ...]:
    """The operating conditions in a data set's table or in its survey."""
    return tuple(name for name in recordings if name not in {"file", *_DEFAULTS, *_RESERVED})


def _match_files(sheet: Sheet, path: Path, files: list[str]) -> dict[str, dict[str, Any]]:
    """The sheet's rows by the file that each means. Adds to the sheet's problems."""
    finder = FileFinder(path.parent, files)
    rows: dict[str, dict[str, Any]] = {}
    lines: dict[str, int] = {}
    for line, row in sheet.rows:
        file, *others = finder.find(row["file"])
        row = row | {"file": file}
        if others:
            message = f"line {line} may mean {file} or {others[0]}"
            sheet.problems.append(Problem("error", path.name, message, "Give the file's path."))
        elif file not in rows:
            rows[file], lines[file] = row, line
        elif differing := [n for n in _DEFAULTS if str(row.get(n)) != str(rows[file].get(n))]:
            message = f"lines {lines[file]} and {line} of {path.name} differ in `{differing[0]}`"
            sheet.problems.append(Problem("error", file, message, "Keep one line for the file."))
    return rows


def _label_by_folder(file: str) -> dict[str, Any]:
    """The first folder is the label; train/, val/ or test/ may stand above it."""
    folders = file.split("/")[:-1]
    split = SPLITS[folders.pop(0).lower()] if folders and folders[0].lower() in SPLITS else ""
    labelled = folders and folders[0].lower() not in _INBOXES
    return {"faults": canonical_label(folders[0]) if labelled else "", "split": split}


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
            rows = _match_files(read_sheet(path), path, recording_files(folder)) if path else {}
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
