"""What a data set says about each file: in the label sheet, the file's name or its folder."""

from pathlib import Path
from typing import Any, NamedTuple

from sfd_core.data.dataset.folder import FileFinder
from sfd_core.data.labels.cells import SPLITS, parse_cell, read_times
from sfd_core.data.labels.names import canonical_label
from sfd_core.data.labels.pattern import match_name, pattern_fields
from sfd_core.data.labels.sheet import COLUMNS, Sheet, read_sheet
from sfd_core.data.problem import Problem
from sfd_core.data.setup import SETUP_FILE, Setup
from sfd_core.errors import DatasetError

type Row = dict[str, Any]

_INBOXES = {"new", "inbox", "incoming", "unlabelled", "unlabeled"}


class Rows(NamedTuple):
    by_file: dict[str, Row]
    conditions: list[str]
    problems: list[Problem]


def describe_files(files: list[str], setup: Setup, sheet_path: Path | None) -> Rows:
    """Each file's cells. The sheet's hold over those in its name. Raises DatasetError."""
    fields = pattern_fields(setup.file_pattern)
    rows, conditions, problems = describe_names(files, setup)
    if not sheet_path:
        for file in files:
            rows[file] = _from_folders(file, setup, "faults" not in fields) | rows.get(file, {})
        return Rows(rows, conditions, problems)
    sheet = read_sheet(sheet_path, setup.labels, labelled="faults" not in fields)
    listed = _match_files(sheet, sheet_path, files)
    for file, row in listed.items():
        # An empty label means unlabelled, whatever the name says.
        given = {k: v for k, v in row.items() if k == "faults" or (v != "" and v == v)}
        rows[file] = rows.get(file, {}) | given
    problems = [problem for problem in problems if problem.file not in listed]
    return Rows(rows, list(dict.fromkeys(sheet.conditions + conditions)), sheet.problems + problems)


def _match_files(sheet: Sheet, path: Path, files: list[str]) -> dict[str, Row]:
    """The sheet's rows by the file that each means. Adds to the sheet's problems."""
    finder = FileFinder(path.parent, files)
    rows: dict[str, Row] = {}
    lines: dict[str, int] = {}
    compared = [name for name in COLUMNS if name != "time"]
    for line, row in sheet.rows:
        file, *others = finder.find(row["file"])
        row = row | {"file": file}
        if others:
            message = f"line {line} may mean {file} or {others[0]}"
            sheet.problems.append(Problem("error", path.name, message, "Give the file's path."))
        elif file not in rows:
            rows[file], lines[file] = row, line
        elif differing := [n for n in compared if str(row.get(n)) != str(rows[file].get(n))]:
            message = f"lines {lines[file]} and {line} of {path.name} differ in `{differing[0]}`"
            sheet.problems.append(Problem("error", file, message, "Keep one line for the file."))
    return rows


def describe_names(files: list[str], setup: Setup) -> Rows:
    """The cells that `file_pattern` finds in the files' names."""
    rows: dict[str, Row] = {}
    problems = []
    for file in files if setup.file_pattern else ():
        waiting = file.partition("/")[0].lower() in _INBOXES
        if (cells := match_name(setup.file_pattern, file)) is None:
            fix = f"Rename it, or add a pattern for it to `file_pattern` in {SETUP_FILE}."
            if not waiting:
                problems.append(Problem("warning", file, "its name fits no pattern", fix))
            continue
        row = rows[file] = {}
        for name, cell in cells.items():
            try:
                if name == "hz":
                    row["rpm"] = 60 * float(cell.replace(",", "."))
                elif name != "faults":
                    row[name] = parse_cell(name, cell)
                elif not waiting:
                    row[name] = canonical_label(cell, setup.labels)
            except DatasetError as error:
                problems.append(Problem("error", file, f"in its name, {error}", "Rename it."))
    conditions = [n for n in pattern_fields(setup.file_pattern) if n not in (*COLUMNS, "hz")]
    return Rows(rows, conditions, problems + read_times(list(rows.items()), ""))


def _from_folders(file: str, setup: Setup, labelled: bool) -> Row:
    """The first folder is the label; train/, val/ or test/ may stand above it."""
    folders = file.split("/")[:-1]
    split = SPLITS[folders.pop(0).lower()] if folders and folders[0].lower() in SPLITS else ""
    labelled = labelled and bool(folders) and folders[0].lower() not in _INBOXES
    return {"faults": canonical_label(folders[0], setup.labels) if labelled else "", "split": split}
