"""Where the numbers are in a text file, and how they are written."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from sfd_core.data.readers.stated import named_rates
from sfd_core.errors import RecordingError

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # on a tie, the earlier one
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+|['’\s]\d{3}(?!\d))*\.?|[.,]\d+)([eE][-+−]?\d+)?")
_STAMP = re.compile(
    r"([-\w./]{6,11}[ T_])?(\d+:\d\d?:\d\d?([.,:]\d+)?|\d+:\d\d[.,]\d+)( ?[AP]M| ?[-+Z][\d:]*)?"
)
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|na|null|none|#[\w/]+[!?]|#?n/a|", re.IGNORECASE)
_SAMPLE_LINES = 40


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    start: int  # the first line of numbers, counted from 0
    width: int  # cells in a line
    numbers: tuple[int, ...]  # the cells that hold numbers
    stamp: int | None  # the cell that holds a time of day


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
    """The separator that leaves the most digits in cells that are numbers."""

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
    rows = rows[len(rows) // 2 :]  # in a short file, the first half may be preamble
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    numbers = tuple(at for at, cells in enumerate(columns) if _holds_numbers(cells))
    stamp = next((at for at, cells in enumerate(columns) if _STAMP.fullmatch(cells[0])), None)

    def is_data(line: str) -> bool:
        row = split(line, separator)
        cells = [row[at] for at in numbers if at < len(row)]
        filled = len(cells) == len(numbers) and any(cells) and not any(row[width:])
        if not filled or is_remark(line) or (stamp is not None and not _STAMP.search(line)):
            return False
        keyed = any(row[at] for at in range(numbers[0]) if not any(columns[at]))
        return not keyed and all(is_number(cell) or is_missing(cell) for cell in cells)

    def is_setting(at: int) -> bool:
        """Whether a line of numbers is the value of the key above it."""
        above, below = "".join(lines[at - 1 : at]), next(filter(str.strip, lines[at + 1 :]), "")
        if not re.search(r"[^\W\d]", above) or not below:
            return False
        if width == 1 and named_rates([(above.strip("#:= "), lines[at])]):
            return True
        is_key = re.match(r"\W*[^\W\d]", below) and not (is_data(below) or is_remark(below))
        return bool(is_key) and not any(map(is_number, split(below, separator)[1:]))

    starts = (at for at, line in enumerate(lines) if is_data(line) and not is_setting(at))
    start = next(starts, None) if numbers else None
    if start is None:
        raise RecordingError(f"its lines are not plain numbers: {sample[-1][:60]!r}")
    body = [split(line, separator) for line in lines[start : start + 200]]
    cells = [
        row[at] for row in body + rows for at in numbers if at < len(row) and is_number(row[at])
    ]
    if _is_numbered_header(body):
        start += 1
    return Layout(separator, decimal_mark(cells), start, width, numbers, stamp)


def _holds_numbers(cells: tuple[str, ...]) -> bool:
    """Also numbers in a form that cannot be read, so that they are refused and not passed over."""
    odd = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-|[-+]?\d+[.,]\d+ ?[^\W\d].*")
    count = sum(is_number(c) or is_missing(c) or bool(odd.fullmatch(c)) for c in cells if c)
    return 2 * count > sum(map(bool, cells))


def decimal_mark(cells: list[str]) -> str:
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
