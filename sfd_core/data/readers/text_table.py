"""The rows of a text file as a table: at full speed if they are regular, else line by line."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from sfd_core.data.decoding import plain_number
from sfd_core.data.readers.text_layout import Layout, is_missing, is_number, is_remark, split
from sfd_core.errors import RecordingError

_MAX_FOOTER_LINES = 20
_MAX_EMPTY_ROWS = 10  # in a row; more are lost samples, not a gap left for the eye
_EARLY = 100  # lines; text among the first ones may be more of the preamble


def read_table(data: bytes, head: list[bytes], layout: Layout) -> pa.Table:
    """The columns of numbers and of times of day, named by their places. `head` begins `data`."""
    above = head[: layout.start]
    try:
        table = _parse(memoryview(data)[sum(map(len, above)) :], layout)
    except pa.ArrowInvalid:
        header = {line.decode(errors="replace").rstrip("\r\n") for line in above}
        tidy = b"".join(_tidy_lines(data, layout, header))
        table = _parse(memoryview(tidy), replace(layout, separator="\t", decimal="."))
    return _without_empty_rows(table)


def _parse(body: memoryview, layout: Layout) -> pa.Table:
    types = {str(at): pa.float64() for at in layout.numbers}
    if layout.stamp is not None:
        types[str(layout.stamp)] = pa.string()
    return csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=[str(at) for at in range(layout.width)]),
        csv.ParseOptions(delimiter=layout.separator),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[""],
            strings_can_be_null=True,
            decimal_point=layout.decimal,
        ),
    )


def _tidy_lines(data: bytes, layout: Layout, header: set[str]) -> Iterator[bytes]:
    """The slow way, for a file that is not regular: mends each line, or names its fault."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace")
    footer: list[str] = []
    last = 0
    for number, line in enumerate(islice(text, layout.start, None), layout.start + 1):
        cells = split(line := line.rstrip("\n"), layout.separator)
        if not any(cells) or line in header or is_remark(line):
            continue
        try:
            tidy = _tidy_cells(cells, layout)
        except RecordingError as error:
            footer.append(f"line {number:,} {error}")
            last = number
            if len(footer) > _MAX_FOOTER_LINES or not re.match(r"\W*[^\W\d]{2}|[-=*_]{3}", line):
                raise RecordingError(footer[0]) from None
            continue
        if footer:  # numbers follow, so it was none
            advice = f"; if the samples begin below line {last}, put `skip_rows = {last}` in "
            raise RecordingError(footer[0] + f"{advice}dataset.toml" * (last < _EARLY))
        yield ("\t".join(tidy) + "\n").encode()


def _tidy_cells(cells: list[str], layout: Layout) -> list[str]:
    if len(cells) <= layout.numbers[-1]:
        raise RecordingError(
            f"has {len(cells)} of {layout.width} cells: the file is truncated or damaged"
        )
    if any(map(is_number, cells[layout.width :])):
        raise RecordingError(f"has {len(cells)} cells, where the others have {layout.width}")
    tidy = [""] * layout.width
    for at in layout.numbers:
        try:
            tidy[at] = plain_number(cells[at], layout.decimal)
            float(tidy[at])
        except ValueError:
            if not is_missing(cells[at]):
                kind = "with another decimal mark" if is_number(cells[at]) else "which is no number"
                raise RecordingError(f"holds {cells[at][:30]!r}, {kind}") from None
            tidy[at] = "nan"
    if layout.stamp is not None:
        tidy[layout.stamp] = "".join(cells[layout.stamp : layout.stamp + 1])
    return tidy


def _without_empty_rows(table: pa.Table) -> pa.Table:
    if not all(column.null_count for column in table.columns):
        return table
    empty = np.logical_and.reduce([column.is_null().to_numpy() for column in table.columns])
    filled = np.flatnonzero(~empty)
    if len(filled) > 1 and np.diff(filled).max() > _MAX_EMPTY_ROWS + 1:
        return table.slice(0, filled[-1] + 1)
    return table.take(filled)


def check_last_number(data: bytes) -> None:
    """Refuse a file that stops within a number, as far as the numbers' fixed format shows it."""
    *earlier, last = re.split(rb"[\r\n]+", data[-4096:])[1:] or [b""]
    endings = {_ending(line) for line in earlier}
    if len(earlier) >= 16 and len(endings) == 1 and re.fullmatch(rb"[-+.,;\s\deE]*[-+.\deE]", last):
        usual, ending = endings.pop(), _ending(last)
        if ending != usual and usual.startswith(ending):
            raise RecordingError("the file is truncated: it stops within its last line")


def _ending(line: bytes) -> bytes:
    """The shape of a line's last fraction and exponent: "-12.50e-3" gives ".00e+0"."""
    match = re.search(rb"\.\d*([eE][-+]?\d*)?$", line)
    return match[0].translate(bytes.maketrans(b"123456789-", b"000000000+")) if match else b""
