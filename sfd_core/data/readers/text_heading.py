"""The names and units of a text file's columns, among the lines above its numbers."""

import re
from itertools import pairwise, takewhile

from sfd_core.data.readers.text_layout import SPACES, Layout, is_number, split
from sfd_core.data.signal.units import is_unit, seconds_in
from sfd_core.errors import RecordingError

type Row = list[str]

_NAMES_KEY = re.compile(r"(?i)(legend|labels?|channels?|(channel|trace|signal)?[ _]?names?):?")


def read_heading(above: list[str], layout: Layout) -> tuple[Row, Row]:
    """A name and a unit for each cell of a line; "" where there is none."""
    rows = [row for line in above if any(row := _header_cells(line, layout))]
    if len(rows) > 1 and _is_name_row(rows[-2], layout) and _is_spoilt_row(rows[-1], layout):
        raise RecordingError(f"its first row is not all numbers: {' '.join(rows[-1])[:60]!r}")
    names, units = _names_and_units(rows, layout)
    names = ["" if at == 0 and _NAMES_KEY.fullmatch(n) else n for at, n in enumerate(names)]
    units = ["" if "unit" in unit.lower() else unit for unit in units]
    return names + [""] * layout.width, units + [""] * layout.width


def _names_and_units(rows: list[Row], layout: Layout) -> tuple[Row, Row]:
    """Further rows, such as each channel's gain, may stand between these two and the numbers."""
    for names, units in reversed(list(pairwise(rows))):
        share = 0.5 if units is rows[-1] else 1
        unkeyed = layout.numbers[0] == 0 or units is rows[-1]  # keyed rows are found below
        if unkeyed and _is_name_row(names, layout) and _is_unit_row(units, layout, share):
            return names, units
    if rows and _is_unit_row(rows[-1], layout, 1) and not _is_time_row(rows[-1], layout):
        return [], rows[-1]
    # The rows next to the numbers that have a cell for each column, the nearest first.
    block = list(takewhile(lambda row: len(row) > layout.numbers[-1], reversed(rows)))
    keyed = [row for row in rows if len(row) >= layout.width > 1 and _NAMES_KEY.fullmatch(row[0])]
    nearest = block[:1] if layout.numbers[0] == 0 else []
    candidates = nearest + keyed + (block if len(layout.numbers) > 2 else block[:1])
    named = [row for row in candidates if _is_name_row(row, layout)]
    varied = [row for row in named if len({row[at] for at in layout.numbers}) > 1]
    unit_rows = [
        row
        for row in block
        if "unit" in row[0].lower()
        and all(is_unit(row[at]) for at in layout.numbers if at)
        and layout.numbers[-1] > 0
        and not _is_time_row(row, layout)
    ]
    return next(iter(varied + named), []), next(iter(unit_rows), [])


def _header_cells(line: str, layout: Layout) -> Row:
    line = re.sub(r"^\s*(#|%|//) ?(?![,;\t])", "", line)
    if layout.separator != SPACES:
        return split(line, layout.separator)
    if layout.width == 1:
        return [line.strip().strip('"')]
    gaps = (r"\s{2,}|\t", r'"\s+"', r"\s+", r"\s+(?![(\[\s])", ",")
    options = ([cell.strip('" ') for cell in re.split(gap, line.strip())] for gap in gaps)
    return next((cells for cells in options if len(cells) == layout.width), [])


def _is_unit_row(row: Row, layout: Layout, share: float) -> bool:
    """Below a row of names, a share of units is enough; alone, "t,v" is rather two names."""
    cells = [row[at] for at in layout.numbers if at < len(row) and row[at]]
    units = sum(is_unit(c) or c == "-" or c[0] + c[-1] in ("[]", "()") for c in cells)
    return units > 0 and units >= len(cells) * share


def _is_time_row(row: Row, layout: Layout) -> bool:
    """A row that gives the unit of the x axis, once for each channel."""
    return all(seconds_in(row[at]) for at in layout.numbers if 0 < at < len(row)) and len(row) > 1


def _is_name_row(row: Row, layout: Layout) -> bool:
    if len(row) <= layout.numbers[-1] or any("=" in cell for cell in row):
        return False
    cells = [row[at] for at in layout.numbers]
    is_key = re.search(r": ?\d", cells[0]) or cells[-1].endswith(":")
    return all(cells[1:]) and not any(map(is_number, cells)) and not is_key


def _is_spoilt_row(row: Row, layout: Layout) -> bool:
    """A row of samples with a bad cell. One that begins with a word may hold settings."""
    if len(row) != layout.width or re.fullmatch(r"\D+\d?\D*", row[0]):
        return False
    return layout.width > 1 and any(is_number(row[at]) for at in layout.numbers)
