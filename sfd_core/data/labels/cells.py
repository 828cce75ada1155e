"""One cell of a label sheet, or one field of a file's name, as people type it."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sfd_core.data.dates import from_excel_days, is_date, parse_times
from sfd_core.data.decoding import parse_rate
from sfd_core.data.labels.names import canonical_label
from sfd_core.data.problem import Problem
from sfd_core.errors import DatasetError

SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val"}
SPLITS |= {"validation": "val", "test": "test", "testing": "test"}
_BLANK = {"", "-", "–", "—", "?", "n/a", "na", "#n/a", "nan", "null", "none", "unknown"}


@lru_cache(maxsize=4096)
def parse_cell(column: str, cell: str) -> Any:
    """The value of a cell. Raises DatasetError. Times are read together, by `read_times`."""
    match column:
        case "file" | "time":
            return cell
        case "faults":
            return canonical_label(cell)
        case "unit":
            return "" if cell.lower() in _BLANK else cell
        case "rpm":
            return _quantity(cell, column, r"rpm|1?/min|u/min", 30, 100_000)
        case "sample_rate":
            return _quantity(cell, column, r"hz|s/s")
        case "split":
            if cell.lower() not in SPLITS.keys() | _BLANK:
                raise DatasetError(f"`split` is {cell!r}, not train, val or test")
            return SPLITS.get(cell.lower(), "")
    return cell.rstrip(".,;! ")  # a condition: "high." is "high"


def read_times(rows: Sequence[tuple[str, dict[str, Any]]], file: str) -> list[Problem]:
    """Turns each row's `time` into ISO 8601 text, or "". A row comes with where it stands."""
    cells = from_excel_days([row.get("time", "") for _, row in rows])
    unread: dict[bool, list[str]] = {}
    for (place, row), cell, moment in zip(rows, cells, parse_times(cells), strict=True):
        row["time"] = moment.isoformat() if moment else ""
        if not moment and cell.lower() not in _BLANK:
            unread.setdefault(is_date(cell), []).append(f"{place}: the time {cell!r}")
    return [
        Problem(
            "warning",
            file,
            f"{found[0]} {'may have the day or the month first' if ambiguous else 'is no date'}, "
            "so it is not used" + f", nor are {len(found) - 1:,} more like it" * (len(found) > 1),
            "Write it as 2025-01-31 08:00.",
        )
        for ambiguous, found in unread.items()
    ]


def _quantity(cell: str, column: str, unit: str, *likely: float) -> float:
    """A speed or a rate, as in "1200", "1 200,5 rpm", "12,000" or "51.2 kHz"."""
    if cell.lower() in _BLANK:
        return math.nan
    text = re.sub(rf"\s*({unit})$", "", cell.lower())
    try:
        return parse_rate(text, *likely)
    except ValueError as error:
        raise DatasetError(f"`{column}` is {cell!r}, {error}") from None
