"""Whether the line above a text file's numbers is in truth their first row, with a bad cell."""

import re
import unicodedata
from statistics import median

from sfd_core.data.decoding import plain_number
from sfd_core.data.readers.text_layout import Layout, is_number, is_remark, split
from sfd_core.data.readers.text_preamble import read_preamble
from sfd_core.data.signal.units import is_unit, split_unit
from sfd_core.errors import RecordingError

_ROWS_COMPARED = 200


def check_line_above(lines: list[str], layout: Layout) -> None:
    """Refuse a spoilt row of samples above the first whole one; as a header it would be lost."""
    above = [at for at in range(layout.start) if any(split(lines[at], layout.separator))]
    if not above or is_remark(line := lines[above[-1]]):
        return
    heading = lines[above[-2]].strip() if len(above) > 1 else ""
    spoilt = _holds_samples(line, lines[layout.start :][:_ROWS_COMPARED], layout) or (
        layout.width == 1 and _is_word_below_heading(line.strip(), heading)
    )
    if spoilt:
        number = above[-1] + 1
        raise RecordingError(
            f"its first row is not all numbers: line {number} is {line.strip()[:60]!r}; if that "
            f"is no row of samples, remove it or put `skip_rows = {number}` in dataset.toml"
        )


def _is_word_below_heading(line: str, heading: str) -> bool:
    """In a single column, only a unit tells the heading from a title above it."""
    has_unit = is_unit(heading) or split_unit(heading)[1]
    return (
        bool(has_unit) and line.isalpha() and not is_unit(line) and not re.search("[:=]", heading)
    )


def _holds_samples(line: str, below: list[str], layout: Layout) -> bool:
    """Whether its numbers are like those below them, which a gain or a rate is not."""
    row, rows = split(line, layout.separator), [split(each, layout.separator) for each in below]
    if layout.width == 1:  # the number shares its cell with the word, as in "about 0.35"
        row = re.findall(
            r"^[^\d:=]*?(-?\d+[.,]\d\S*)[^\d:=]*$", unicodedata.normalize("NFKC", line)
        )
    elif layout.stamp is None and all(
        is_number(c) for at, c in enumerate(row) if at in layout.numbers
    ):
        return False  # a numbered header, or a setting with its key in a column of its own
    places = [at for at in layout.numbers if at < len(row) and is_number(row[at])]
    if not places or len(row) <= layout.numbers[-1] or any(row[layout.width :]):
        return False
    stated, cells = read_preamble([line], layout.separator), [row[at] for at in places]
    if stated.named or stated.length or _repeats_or_counts(cells):
        return False
    alike = sum(
        _is_like(row[at], [r[at] for r in rows if at < len(r) and is_number(r[at])], layout.decimal)
        for at in places
    )
    return 2 * alike >= len(places)


def _repeats_or_counts(cells: list[str]) -> bool:
    """Whether they are whole numbers such as 10, 10, 10 (a setting) or 1, 2, 3 (channels)."""
    if len(cells) < 2 or not all(map(str.isdecimal, cells)):
        return False
    return any(all(int(c) == int(cells[0]) + n * by for n, c in enumerate(cells)) for by in (0, 1))


def _is_like(cell: str, column: list[str], decimal: str) -> bool:
    """Of the column's size, and with a fraction of about the column's length."""

    def digits(text: str) -> int:
        return len(re.split("[eE]", text.partition(decimal)[2])[0])

    try:
        value, *values = (float(plain_number(text, decimal)) for text in (cell, *column))
        low, high = min(values), max(values)
    except ValueError:
        return False
    # A writer that drops trailing zeros may make this one shorter than most.
    precise = 2 * digits(cell) >= median(map(digits, column))
    return precise and 2 * low - high <= value <= 2 * high - low
