"""What the lines above a text file's numbers say: names, units, the rate and the length."""

import re
from dataclasses import dataclass

from sfd_core.data.readers.clock import stored_rates
from sfd_core.data.readers.text_layout import SPACES, Layout, is_number, split
from sfd_core.data.signal.units import canonical_unit, is_unit, split_unit
from sfd_core.errors import RecordingError

_LENGTH = re.compile(r"(?i)(number of )?(samples|data points)|record length|sample count")
_ENTRY = re.compile(
    r"""([^\W\d][^\t:=,;]{0,40}?) [\s:=,;]+         # Sample rate:
    ([-+]?\d (?:[\d.,] | [eE][-+]?\d | [ ]\d{3})*)  # 12,5
    \s? ([^\W\d]* (?:/s)?)                          # kHz""",
    re.VERBOSE,
)
_COMMON_UNIT = re.compile(r'(?im)^\W*(?:\w+[ _])?units?[\s:=,;"]+([^\s,;"]+)[\s,;"]*$')


@dataclass(frozen=True)
class Heading:
    names: list[str]
    units: list[str]
    rates: set[float]
    length: int  # the samples that are announced, or 0


def read_heading(above: list[str], layout: Layout) -> Heading:
    names, units = _names_and_units(above, layout)
    entries = [
        (match[1].strip("# "), f"{match[2].rstrip(',.')} {match[3]}".strip())
        for line in above
        for match in _ENTRY.finditer("\t".join(_preamble_cells(line, layout)))
    ]
    # Oscilloscopes put the step in the unit row, below the name "Increment".
    entries += [(name, unit) for name, unit in zip(names, units, strict=False) if is_number(unit)]
    lengths = [int(value) for key, value in entries if _LENGTH.fullmatch(key) and value.isdecimal()]
    common = next(filter(canonical_unit, _COMMON_UNIT.findall("\n".join(above))), "")
    units = [
        unit or split_unit(name)[1] or common for name, unit in zip(names, units, strict=False)
    ]
    return Heading(names, units, stored_rates(entries), min(lengths, default=0))


def _names_and_units(above: list[str], layout: Layout) -> tuple[list[str], list[str]]:
    rows = [row for line in above if any(row := _header_cells(line, layout))]
    below_names = len(rows) > 1 and _is_name_row(rows[-2], layout)
    units = rows.pop() if rows and _is_unit_row(rows[-1], layout, alone=not below_names) else []
    names = rows.pop() if rows and _is_name_row(rows[-1], layout) else []
    if below_names and not names and _is_spoilt_row(rows[-1], layout):
        raise RecordingError(f"its first row is not all numbers: {' '.join(rows[-1])[:60]!r}")
    return names + [""] * layout.width, units + [""] * layout.width


def _preamble_cells(line: str, layout: Layout) -> list[str]:
    if layout.separator == SPACES or re.search(r"[:=] ?\d", line):
        return [line.replace('"', "")]
    return split(line, layout.separator)


def _header_cells(line: str, layout: Layout) -> list[str]:
    line = re.sub(r"^\s*(#|%|//) ?(?![,;\t])", "", line)
    if layout.separator != SPACES:
        return split(line, layout.separator)
    if layout.width == 1:
        return [line.strip().strip('"')]
    gaps = (r"\s{2,}|\t", r'"\s+"', r"\s+", r"\s+(?![(\[\s])", ",")
    options = ([cell.strip('" ') for cell in re.split(gap, line.strip())] for gap in gaps)
    return next((cells for cells in options if len(cells) == layout.width), [])


def _is_unit_row(row: list[str], layout: Layout, alone: bool) -> bool:
    """Below a row of names, some units are enough; alone, "t,v" is rather two names."""
    cells = [row[at] for at in layout.numbers if at < len(row) and row[at]]
    units = sum(is_unit(c) or c == "-" or c[0] + c[-1] in ("[]", "()") for c in cells)
    return units > 0 and units >= len(cells) * (1 if alone else 0.5)


def _is_name_row(row: list[str], layout: Layout) -> bool:
    if len(row) <= layout.numbers[-1] or any("=" in cell for cell in row):
        return False
    cells = [row[at] for at in layout.numbers]
    return all(cells[1:]) and not any(map(is_number, cells)) and not re.search(r": ?\d", cells[0])


def _is_spoilt_row(row: list[str], layout: Layout) -> bool:
    return len(row) == layout.width > 1 and any(is_number(row[at]) for at in layout.numbers)
