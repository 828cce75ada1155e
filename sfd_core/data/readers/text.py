"""CSV, TSV and TXT, as instruments and spreadsheets save them."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from sfd_core.data.decoding import decode, plain_number
from sfd_core.data.readers.columns import Column, assemble
from sfd_core.data.readers.contents import MAX_CHANNELS, MAX_VALUES, Contents, check_size, shortfall
from sfd_core.data.readers.text_heading import read_heading
from sfd_core.data.readers.text_layout import (
    Layout,
    find_layout,
    find_separator,
    is_missing,
    is_number,
    is_remark,
    split,
)
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_HEAD_BYTES = 1 << 16  # the numbers must begin within these
_LONG_LINE = 2 * MAX_CHANNELS  # characters; a shorter line cannot hold too many channels
_MAX_FOOTER_LINES = 20
_MAX_EMPTY_ROWS = 10  # in a row; more are lost samples, not a gap left for the eye


def read(path: Path, setup: Setup) -> Contents:
    data = path.read_bytes()
    encoding = decode(data[:_HEAD_BYTES])[1]
    if encoding.startswith("utf_16"):
        data, encoding = data.decode(encoding).encode(), "utf_8"
    data = data.removeprefix("\ufeff".encode()).removesuffix(b"\x1a")
    data = _transposed(data, encoding) or data
    head = data[:_HEAD_BYTES].splitlines(keepends=True)[: -1 if len(data) > _HEAD_BYTES else None]
    lines = [line.decode(encoding, "replace").rstrip("\r\n") for line in head]
    layout = find_layout(lines)
    heading = read_heading(lines[: layout.start], layout)
    _check_last_number(data)
    if len(layout.numbers) > 2 * MAX_CHANNELS or len(data) > MAX_VALUES:
        check_size(len(layout.numbers), data.count(b"\n"))  # spare the parsing
    try:
        table = _parse(memoryview(data)[sum(map(len, head[: layout.start])) :], layout)
    except pa.ArrowInvalid:
        tidy = b"".join(_tidy_lines(data, encoding, layout, set(lines[: layout.start])))
        table = _parse(memoryview(tidy), replace(layout, separator="\t", decimal="."))
    table = _without_empty_rows(table)
    columns = [
        Column.headed(table[str(at)].to_numpy(), heading.names[at], heading.units[at])
        for at in layout.numbers
    ]
    if layout.stamp is not None and not any(column.is_time for column in columns):
        columns.insert(0, Column(_seconds(table[str(layout.stamp)]), "time", "s"))
    contents = assemble(columns, setup, heading.rates)
    return contents._replace(defect=shortfall(len(table), heading.length))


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


def _tidy_lines(data: bytes, encoding: str, layout: Layout, header: set[str]) -> Iterator[bytes]:
    """The slow way, for a file that is not regular: mends each line, or names its fault."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")
    footer: list[str] = []
    for number, line in enumerate(islice(text, layout.start, None), layout.start + 1):
        cells = split(line := line.rstrip("\n"), layout.separator)
        if not any(cells) or line in header or is_remark(line):
            continue
        try:
            tidy = _tidy_cells(cells, layout)
        except RecordingError as error:
            footer.append(f"line {number:,} {error}")
            if len(footer) > _MAX_FOOTER_LINES or not re.match(r"\W*[^\W\d]{2}|[-=*_]{3}", line):
                raise RecordingError(footer[0]) from None
            continue
        if footer:  # numbers follow, so it was none
            raise RecordingError(footer[0])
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


def _seconds(stamps: pa.ChunkedArray) -> np.ndarray:
    """Times of day as seconds, also past midnight."""
    import pyarrow.compute as pc

    pattern = r"(?P<h>\d+):(?P<m>\d\d):(?P<s>\d\d(?:\.\d+)?)"
    parts = pc.extract_regex(pc.replace_substring(stamps, ",", "."), pattern).flatten()
    hours, minutes, seconds = (part.cast(pa.float64()).to_numpy() for part in parts)
    return np.unwrap(3600 * hours + 60 * minutes + seconds, period=86400)


def _check_last_number(data: bytes) -> None:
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


def _transposed(data: bytes, encoding: str) -> bytes | None:
    """A file of a few long lines, a channel each, as columns; None for any other file."""
    longest = max(data[:_HEAD_BYTES].splitlines(), key=len, default=b"").decode(encoding, "replace")
    if len(longest) <= _LONG_LINE or data.count(b"\n") > 2 * MAX_CHANNELS:
        return None
    separator = find_separator([longest[: 4 * _LONG_LINE]])
    if sum(map(is_number, split(longest, separator))) <= MAX_CHANNELS + 1:
        return None
    check_size(1, data.count(separator.encode()))
    lines = data.decode(encoding, "replace").splitlines()
    preamble = [line for line in lines if len(line) <= _LONG_LINE]
    rows = [split(line, separator) for line in lines if len(line) > _LONG_LINE]
    columns = ("\t".join(cells) + "\t" for cells in zip_longest(*rows, fillvalue=""))
    return "\n".join([*preamble, *columns]).encode(encoding, "replace")
