"""The label sheet, from cells as people type them to one checked row a recording."""

import csv
import fnmatch
import io
import math
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sfd_core.data.decoding import parse_rate, read_text, squash
from sfd_core.data.labels import NORMAL, canonical_label
from sfd_core.data.problem import Problem
from sfd_core.errors import DatasetError

MAX_SHEET_BYTES = 256 << 20
_MAX_CELLS = 10**8
SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val"}
SPLITS |= {"validation": "val", "test": "test", "testing": "test"}
_HEADINGS = {  # the likeliest spelling first
    "file": ("file", "filename", "filepath", "path", "files", "recording"),
    "faults": ("faults", "fault", "labels", "label", "faulttype", "class"),
    "unit": ("unit", "unitid", "unitno", "serial", "serialno", "serialnumber"),
    "rpm": ("rpm", "speedrpm"),
    "sample_rate": ("samplerate", "sampleratehz", "samplingrate", "samplingratehz", "fs", "fshz"),
    "split": ("split",),
}
_YES = {"x", "y", "yes", "true", "✓", "✔"}
_NO = {"n", "no", "false", "-"}
_BLANK = {"", "-", "–", "—", "?", "n/a", "na", "#n/a", "nan", "null", "none", "unknown"}


@dataclass
class Sheet:
    """`rows` has each line's number and its values by column; bad cells are left out."""

    rows: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_sheet(path: Path) -> Sheet:
    """Raises DatasetError if there is no table to read; lesser mistakes become `problems`."""
    header, lines = _find_table(path)
    sheet = Sheet()

    def mistake(message: str, fix: str) -> None:
        sheet.problems.append(Problem("error", path.name, message, fix))

    columns = _name_columns(header, mistake)
    table = [
        (line, {name: cells[at] if at < len(cells) else "" for name, at in columns.items()})
        for line, cells in lines
    ]
    others = [name for name in columns if name not in _HEADINGS]
    flags = [] if "faults" in columns else [n for n in others if _is_flag(n, table)]
    if not (flags or "faults" in columns):
        mistake("there is no `faults` column", "Add one, or one 0/1 column for each fault.")
    sheet.conditions = [name for name in others if name not in flags]
    # An unnamed cell right after the label may be the burr of "crack, burr".
    overflow = next(
        (at + 1 for n, at in columns.items() if n == "faults" and header[at + 1 :][:1] == [""]),
        None,
    )
    parsers: dict[str, Callable[[str], Any]] = {
        "faults": cache(canonical_label),
        "unit": lambda cell: "" if cell.lower() in _BLANK else cell,
        "rpm": cache(lambda cell: _quantity(cell, "rpm", r"rpm|1?/min|u/min", 30, 100_000)),
        "sample_rate": cache(lambda cell: _quantity(cell, "sample_rate", r"hz|s/s")),
        "split": _split,
    }
    for (line, cells), (_, raw) in zip(table, lines, strict=True):
        row = {}
        if any(raw[len(header) :]) or (overflow is not None and any(raw[overflow:][:1])):
            mistake(
                f"line {line} has more cells than the header",
                "Join faults with +, or give every column a name.",
            )
        for name, cell in cells.items():
            try:
                if name not in flags:
                    row[name] = parsers.get(name, str)(cell)
                elif name == flags[0]:
                    row["faults"] = _flagged_label({flag: cells[flag] for flag in flags})
            except DatasetError as error:
                mistake(f"line {line}: {error}", "Correct the cell.")
        if row["file"]:
            sheet.rows.append((line, row))
        elif row.get("faults"):
            sheet.problems.append(
                Problem("warning", path.name, f"line {line} names no file", "Fill it in.")
            )
    return sheet


def _find_table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the numbered lines below it that hold something."""
    try:
        _check_size(path)
        grids = _text_grids(path) if path.suffix.lower() == ".csv" else _workbook_grids(path)
    except Exception as error:  # calamine's errors share no base class with Python's
        raise DatasetError(f"{path.name} cannot be read: {error}") from error
    headers = [
        (sum(any(name in names for name in row) for names in _HEADINGS.values()), at, grid)
        for grid in grids
        for at, row in enumerate([squash(cell) for cell in cells] for cells in grid[:100])
        if any(name in _HEADINGS["file"] for name in row)
    ]
    if not headers:
        raise DatasetError(f"{path.name} has no header with a `file` column, such as `file,faults`")
    _, at, grid = max(headers, key=lambda header: header[0])
    lines = [
        (line, cells)
        for line, cells in enumerate(grid[at + 1 :], at + 2)
        if any(cells) and cells != grid[at] and squash(cells[0]) not in ("total", "sum")
    ]
    return grid[at], lines


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            # calamine allocates the whole used range, which one stray cell can make enormous.
            for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                with archive.open(name) as sheet:
                    end = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if end and 26 ** len(end[1]) * int(end[2]) > _MAX_CELLS:
                    cell = (end[1] + end[2]).decode()
                    raise ValueError(f"a sheet reaches to cell {cell}; delete the stray cells")
    if size > MAX_SHEET_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_SHEET_BYTES >> 20} MiB")


def _text_grids(path: Path) -> list[list[list[str]]]:
    """The cells under each separator that the text uses; the header decides between them."""
    text = read_text(path)
    return [
        [
            [_text(cell) for cell in row]
            for row in csv.reader(
                io.StringIO(text, newline=None), delimiter=mark, skipinitialspace=True
            )
        ]
        for mark in [mark for mark in ",;\t|" if mark in text] or [","]
    ]


def _workbook_grids(path: Path) -> list[list[list[str]]]:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    grids = []
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        grid = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in grid[top + 1 : bottom + 1]:  # one unit or label beside several files
                row[left : left + 1] = grid[top][left : left + 1]
        grids.append(grid)
    return grids


def _text(cell: object) -> str:
    return (
        str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        .strip("\0")
        .strip()
    )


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


def _quantity(cell: str, column: str, unit: str, *likely: float) -> float:
    """A speed or a rate, as in "1200", "1 200,5 rpm", "12,000" or "51.2 kHz"."""
    if cell.lower() in _BLANK:
        return math.nan
    text = re.sub(rf"\s*({unit})$", "", cell.lower())
    try:
        return parse_rate(text, *likely)
    except ValueError as error:
        raise DatasetError(f"`{column}` is {cell!r}, {error}") from None


def _split(cell: str) -> str:
    if cell.lower() not in SPLITS.keys() | _BLANK:
        raise DatasetError(f"`split` is {cell!r}, not train, val or test")
    return SPLITS.get(cell.lower(), "")
