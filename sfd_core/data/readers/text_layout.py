"""Where the numbers are in a text file, how they are written, and what the lines above them say."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from sfd_core.data.readers.clock import stored_rates
from sfd_core.data.units import canonical_unit, is_unit
from sfd_core.errors import RecordingError

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # on a tie, the earlier one
_NUMBER = re.compile(r"[-+−]?(\d+([.,'’\s]\d+)*\.?|[.,]\d+)([eE][-+−]?\d+)?")
_STAMP = re.compile(r"([-\d./]+[ T])?\d+:\d\d:\d\d([.,]\d+)?( ?[-+Z][\d:]*)?")
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|na|null|none|#[\w/]+[!?]|#?n/a|", re.IGNORECASE)
_LENGTH = re.compile(
    r"(number of )?(samples|data points)|record length|sample count", re.IGNORECASE
)
_ENTRY = re.compile(
    r"([^\W\d][^\t:=,;]{0,40}?)[\s:=,;]+([-+]?\d(?:[\d.,]|[eE][-+]?\d| \d{3})*)\s?([^\W\d]*(?:/s)?)"
)
_SAMPLE_LINES = 40


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    start: int  # the first line of numbers, counted from 0
    width: int  # cells in a line
    numbers: tuple[int, ...]  # the cells that hold numbers
    stamp: int | None  # the cell that holds a time of day


@dataclass(frozen=True)
class Heading:
    names: list[str]
    units: list[str]
    rates: set[float]
    length: int  # the samples that are announced, or 0


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return [cell.strip('"') for cell in line.split()]
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_remark(line: str) -> bool:
    """A comment; but "#DIV/0!" is a spreadsheet's missing value."""
    return bool(re.match(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//|%)", line))


def find_layout(lines: list[str]) -> Layout:
    """The layout, judged by the last of the given lines, which lie well inside the numbers."""
    sample = [line for line in lines if re.search(r"\d|nan", line, re.IGNORECASE)][-_SAMPLE_LINES:]
    separator = find_separator(sample)
    layout = _layout(lines, sample, separator)
    if separator == "," and _is_one_column(lines, layout):
        return _layout(lines, sample, SPACES)
    return layout


def find_separator(sample: list[str]) -> str:
    """The separator that leaves the most digits in whole numbers."""

    def digits(separator: str) -> int:
        if separator != SPACES and 2 * sum(separator in line for line in sample) < len(sample):
            return -1
        cells = (cell for line in sample for cell in split(line, separator))
        values = (cell for cell in cells if is_number(cell) or _STAMP.fullmatch(cell))
        return sum(map(str.isdigit, "".join(values)))

    sample = sample[len(sample) // 2 :]
    return max(_SEPARATORS, key=digits)


def _layout(lines: list[str], sample: list[str], separator: str) -> Layout:
    rows = [split(line, separator) for line in sample]
    rows = [row for row in rows if any(is_number(cell) or cell.lower() == "nan" for cell in row)]
    if not rows:
        raise RecordingError("it holds no columns of numbers: it is empty, or no recording")
    width = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    columns = list(zip(*(row for row in rows[len(rows) // 2 :] if len(row) == width), strict=True))
    numbers = tuple(at for at, cells in enumerate(columns) if _holds_numbers(cells))
    stamp = next((at for at, cells in enumerate(columns) if _STAMP.fullmatch(cells[0])), None)

    def is_data(line: str) -> bool:
        row = split(line, separator)
        cells = [row[at] for at in numbers if at < len(row)]
        filled = len(cells) == len(numbers) and any(cells) and not any(row[width:])
        return filled and not is_remark(line) and all(is_number(c) or is_missing(c) for c in cells)

    start = next((at for at, line in enumerate(lines) if is_data(line)), None)
    if start is None:
        raise RecordingError(f"its lines are not plain numbers: {sample[-1][:60]!r}")
    body = [split(line, separator) for line in lines[start : start + 200]]
    cells = [row[at] for row in body for at in numbers if at < len(row) and is_number(row[at])]
    if _is_numbered_header(body):
        start += 1
    return Layout(separator, _decimal_mark(cells), start, width, numbers, stamp)


def _holds_numbers(cells: tuple[str, ...]) -> bool:
    """Also numbers in a form that cannot be read, so that they are refused and not passed over."""
    odd = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-|[-+]?\d+[.,]\d+ ?[^\W\d].*")
    count = sum(is_number(c) or is_missing(c) or bool(odd.fullmatch(c)) for c in cells if c)
    return 2 * count > sum(map(bool, cells))


def _decimal_mark(cells: list[str]) -> str:
    marked = [cell for cell in cells if "," in cell or "." in cell]
    # "1,234" could be a thousand; "0,5" and "1.234,5" could not.
    plain = [cell for cell in marked if not re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", cell)]
    if marked and not plain and any(re.fullmatch(r"-?\d{3}", cell) for cell in cells):
        raise RecordingError(
            f"{marked[0]} may have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators"
        )
    commas = sum(cell.rfind(",") > cell.rfind(".") for cell in plain or marked)
    return "," if 2 * commas > len(plain or marked) else "."


def _is_numbered_header(body: list[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1, …, and its index with nothing."""
    first = body[0][1:] if body[0][0] == "" else body[0]
    if len(body[0]) < 2 or first != [str(at) for at in range(len(first))]:
        return False
    return body[0][0] == "" or all("." in "".join(row[:1]) for row in body[1:] if row)


def _is_one_column(lines: list[str], layout: Layout) -> bool:
    """Whether lines such as "0,125" hold one number with a decimal comma, and not two."""
    body = [line.strip() for line in lines[layout.start :] if re.search(r"^\s*[-+]?\d", line)]
    if not body or not all(re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", line) for line in body):
        return False
    if any(re.search(r"^-0,|,0\d|[eE]|^[^,]*$", line) for line in body[:-1]):
        return True
    above = [line for line in lines[: layout.start] if line.strip()]
    if above:
        return len(split(above[-1], ",")) == 1
    if [line.partition(",")[0] for line in body[:3]] in (["0", "1", "2"], ["1", "2", "3"]):
        return False
    raise RecordingError(
        f"{body[0]} may be two numbers, or one with a decimal comma; add a header line that names "
        "each column"
    )


def read_heading(above: list[str], layout: Layout) -> Heading:
    """The names, units and figures in the lines above the numbers."""
    rows = [_header_cells(line, layout) for line in above]
    rows = [row for row in rows if any(row)]
    entries = [
        (match[1].strip("# "), f"{match[2].rstrip(',.')} {match[3]}")
        for line in above
        for match in _ENTRY.finditer("\t".join(_preamble_cells(line, layout)))
    ]
    names = units = [""] * layout.width
    if rows and _is_unit_row(
        rows[-1], layout, alone=not (rows[:-1] and _is_name_row(rows[-2], layout))
    ):
        units = rows.pop()
    if rows and _is_name_row(rows[-1], layout):
        names = rows.pop()
    elif len(rows) > 1 and _is_name_row(rows[-2], layout) and _is_spoilt_row(rows[-1], layout):
        raise RecordingError(f"its first row is not all numbers: {' '.join(rows[-1])[:60]!r}")
    entries += [entry for entry in zip(names, units, strict=False) if is_number(entry[1])]
    stated = re.findall(
        r"(?im)^\W*(?:\w+[ _])?units?[\s:=,;\"]+([^\s,;\"]+)[\s,;\"]*$", "\n".join(above)
    )
    common = next((unit for unit in stated if canonical_unit(unit)), "")
    lengths = [
        int(value) for key, value in entries if _LENGTH.fullmatch(key) and value.strip().isdecimal()
    ]
    pad = [""] * layout.width
    units = [
        unit or ("" if re.search(r"[(\[]", name) else common)
        for name, unit in zip(names + pad, units + pad, strict=False)
    ]
    return Heading(names + pad, units, stored_rates(entries), min(lengths, default=0))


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
