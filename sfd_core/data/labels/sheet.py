"""The label sheet, from cells as people type them to one checked row a recording."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sfd_core.data.decoding import parse_rate, squash
from sfd_core.data.labels.names import NORMAL, canonical_label
from sfd_core.data.labels.spreadsheet import read_grids
from sfd_core.data.problem import Problem
from sfd_core.errors import DatasetError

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
    spill = columns.get("faults", len(header)) + 1
    parsers: dict[str, Callable[[str], Any]] = {
        "faults": cache(canonical_label),
        "unit": lambda cell: "" if cell.lower() in _BLANK else cell,
        "rpm": cache(lambda cell: _quantity(cell, "rpm", r"rpm|1?/min|u/min", 30, 100_000)),
        "sample_rate": cache(lambda cell: _quantity(cell, "sample_rate", r"hz|s/s")),
        "split": _split,
    }
    for (line, cells), (_, raw) in zip(table, lines, strict=True):
        row = {}
        if any(raw[len(header) :]) or (any(raw[spill : spill + 1]) and not header[spill]):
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
    """The row with the most known headings, and the numbered lines below it."""
    headers = [
        (sum(any(name in names for name in row) for names in _HEADINGS.values()), at, grid)
        for grid in read_grids(path)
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
