"""A data set: a folder of recordings, with labels from a sheet or from sub-folder names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sfd_core.data.dataset.folder import find_sheet, recording_files
from sfd_core.data.dataset.rows import Rows, describe_files
from sfd_core.data.decoding import spelling_key
from sfd_core.data.labels.names import spell_alike
from sfd_core.data.problem import Problem
from sfd_core.data.readers import read_recording
from sfd_core.data.recording import Recording
from sfd_core.data.setup import SETUP_FILE, Setup, read_setup
from sfd_core.errors import DatasetError

if TYPE_CHECKING:
    import pandas as pd


_DEFAULTS = {"faults": "", "unit": "", "rpm": math.nan, "sample_rate": math.nan, "split": ""}
_DEFAULTS |= {"time": ""}
# Columns that the survey adds; a condition of such a name is renamed.
_RESERVED = {"sha256", "signal_id", "n_channels", "n_samples", "channel_names", "channel_units"}
_RESERVED |= {"problem", "fix", "group"}


@dataclass(frozen=True, eq=False)
class Dataset:
    """`table` has one row a recording, sorted by file.

    Its columns are file, faults ("" if unlabelled), unit, rpm, sample_rate (the sheet's), split,
    time (ISO 8601, or ""), and then the operating conditions. `problems` are those of the sheet
    and of dataset.toml.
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
        setup, described = Setup(), Rows({}, [], [])
        try:
            setup = read_setup(folder)
        except DatasetError as error:
            message = str(error).removeprefix(f"{SETUP_FILE}: ")
            problems.append(Problem("error", SETUP_FILE, message, "Correct the file."))
        try:
            described = describe_files(files, setup, find_sheet(folder))
        except DatasetError as error:
            problems.append(Problem("error", "", str(error), "Correct the labels."))
        rows, conditions = described.by_file, described.conditions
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
        return cls(folder, setup, table, (*problems, *described.problems))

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
        recording = read_recording(self.folder / file, rate, setup=self.setup, compact=True)
        return replace(recording, rpm=rpm)


def condition_columns(recordings: pd.DataFrame) -> tuple[str, ...]:
    """The operating conditions in a data set's table or in its survey."""
    return tuple(name for name in recordings if name not in {"file", *_DEFAULTS, *_RESERVED})
