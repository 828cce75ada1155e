"""The label sheet, from cells as people type them to one checked row a recording."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from sfd_core.data.dates import is_date
from sfd_core.data.decoding import squash
from sfd_core.data.labels.cells import parse_cell, read_times
from sfd_core.data.labels.names import NORMAL, canonical_label
from sfd_core.data.labels.spreadsheet import NO_VALUE, read_grids
from sfd_core.data.problem import Problem
from sfd_core.errors import DatasetError

_HEADINGS = {  # the likeliest spelling first
    "file": ("file", "filename", "filepath", "path", "files", "recording"),
    "faults": ("faults", "fault", "labels", "label", "faulttype", "class"),
    "unit": ("unit", "unitid", "unitno", "serial", "serialno", "serialnumber"),
    "rpm": ("rpm", "speedrpm"),
    "sample_rate": ("samplerate", "sampleratehz", "samplingrate", "samplingratehz", "fs", "fshz"),
    "split": ("split",),
    "time": ("time", "timestamp", "datetime", "recordedat", "recorded", "date"),
}
COLUMNS = tuple(_HEADINGS)
_YES = {"x", "y", "yes", "true", "✓", "✔"}
_NO = {"n", "no", "false", "-"}
_ERROR_CELL = re.compile(r"#(N/A|[A-Z/0_]+[!?])")


class NoSheetError(DatasetError):
    """A file has a label sheet's name, but lists no files."""


@dataclass
class Sheet:
    """`rows` has each line's number and its values by column; bad cells are left out."""

    rows: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_sheet(path: Path, codes: Sequence[tuple[str, str]] = (), labelled: bool = True) -> Sheet:
    """Raises DatasetError if there is no table to read; lesser mistakes become `problems`.

    `codes` are short forms of labels. Unless `labelled`, the sheet may lack a label column.
    """
    header, lines = _find_table(path)
    sheet = Sheet()

    def mistake(message: str, fix: str) -> None:
        sheet.problems.append(Problem("error", path.name, message, fix))

    columns = _name_columns(header, mistake)
    table = [
        (line, {name: cells[at] if at < len(cells) else "" for name, at in columns.items()})
        for line, cells in lines
    ]
    if "date" in columns:  # beside `time`, which then holds the time of day
        for _, cells in table:
            date = cells.pop("date").removesuffix(" 00:00:00")
            cells["time"] = (
                cells["time"] if is_date(cells["time"]) else f"{date} {cells['time']}".strip()
            )
        del columns["date"]
    others = [name for name in columns if name not in _HEADINGS]
    flags = [] if "faults" in columns or not labelled else [n for n in others if _is_flag(n, table)]
    if labelled and not (flags or "faults" in columns):
        mistake("there is no `faults` column", "Add one, or one 0/1 column for each fault.")
    sheet.conditions = [name for name in others if name not in flags]
    # An unnamed cell right after the label may be the burr of "crack, burr".
    spill = columns.get("faults", len(header)) + 1
    label = cache(partial(canonical_label, codes=codes))
    for (line, cells), (_, raw) in zip(table, lines, strict=True):
        row = {}
        if any(raw[len(header) :]) or (any(raw[spill : spill + 1]) and not header[spill]):
            mistake(
                f"line {line} has more cells than the header",
                "Join faults with +, or give every column a name.",
            )
        for name, cell in cells.items():
            try:
                if name != "time" and _ERROR_CELL.fullmatch(cell):
                    sheet.problems.append(_error_cell(path, line, name, cell, name in flags))
                    cell = cells[name] = ""
                if name == "faults":
                    row[name] = label(cell)
                elif name not in flags:
                    row[name] = parse_cell(name, cell)
                elif name == flags[-1]:
                    row["faults"] = _flagged_label({flag: cells[flag] for flag in flags})
            except DatasetError as error:
                mistake(f"line {line}: {error}", "Correct the cell.")
        if row["file"]:
            sheet.rows.append((line, row))
        elif row.get("faults"):
            sheet.problems.append(
                Problem("warning", path.name, f"line {line} names no file", "Fill it in.")
            )
    if "time" in columns:
        sheet.problems += read_times([(f"line {n}", row) for n, row in sheet.rows], path.name)
    return sheet


def _error_cell(path: Path, line: int, name: str, cell: str, is_flag: bool) -> Problem:
    """#N/A is a look-up that found nothing. Other errors hide a value that training may need."""
    found, fix = f"the error {cell}", "Correct the cell."
    if cell == NO_VALUE:
        found, fix = "a formula without its value", "Open the workbook in Excel and save it."
    needed = (is_flag or name in _HEADINGS) and cell != "#N/A"
    message = f"line {line}: `{name}` holds {found}"
    return Problem("error" if needed else "warning", path.name, message, fix)


def _find_table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The row with the most known headings, and the numbered lines below it."""
    headers = [
        (sum(any(name in names for name in row) for names in _HEADINGS.values()), at, grid)
        for grid in read_grids(path)
        for at, row in enumerate([squash(cell) for cell in cells] for cells in grid[:100])
        if any(name in _HEADINGS["file"] for name in row)
    ]
    if not headers:
        raise NoSheetError(f"{path.name} has no header with a `file` column, such as `file,faults`")
    _, at, grid = max(headers, key=lambda header: header[0])
    lines = [
        (line, cells)
        for line, cells in enumerate(grid[at + 1 :], at + 2)
        if any(cells) and cells != grid[at] and squash(cells[0]) not in ("total", "sum")
    ]
    return grid[at], lines


def _name_columns(header: list[str], mistake: Callable[[str, str], None]) -> dict[str, int]:
    squashed = [squash(cell) for cell in header]
    names = [" ".join(cell.lower().split()) for cell in header]
    for name, spellings in _HEADINGS.items():
        spelling = next((spelling for spelling in spellings if spelling in squashed), None)
        names = [
            name if cell == spelling else old for cell, old in zip(squashed, names, strict=True)
        ]
    columns: dict[str, int] = {}
    for at, name in enumerate(names):
        if name and columns.setdefault(name, at) != at:
            mistake(f"there are two columns named `{name}`", "Rename or remove one.")
    return columns


def _flag(cell: str) -> bool | None:
    with suppress(ValueError):
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    return True if cell.lower() in _YES else False if cell.lower() in _NO else None


def _is_flag(name: str, table: list[tuple[int, dict[str, str]]]) -> bool:
    """Mostly yes or no. One slip must not turn a fault into a condition, and its units healthy."""
    filled = [cells[name] for _, cells in table if cells[name]]
    return sum(_flag(cell) is not None for cell in filled) > 2 / 3 * len(filled)


def _flagged_label(cells: dict[str, str]) -> str:
    """Healthy needs a mark under `normal`, or else a 0 under every fault."""
    for name, cell in cells.items():
        if cell and _flag(cell) is None:
            raise DatasetError(f"`{name}` is {cell!r}, not 0 or 1")
    if present := [name for name, cell in cells.items() if _flag(cell)]:
        return canonical_label("+".join(present))
    denied = any(canonical_label(name) == NORMAL for name in cells)
    return NORMAL if all(cells.values()) and not denied else ""
