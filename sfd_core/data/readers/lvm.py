"""LabVIEW measurement files: a file header, then segments of a header and rows each."""

import re
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from sfd_core.data.dates import parse_time
from sfd_core.data.decoding import as_utf8
from sfd_core.data.readers.assembly import assemble
from sfd_core.data.readers.column import Column
from sfd_core.data.readers.contents import Contents, check_size, shortfall
from sfd_core.data.readers.stated import axis_unit, one_rate, rate_of_step
from sfd_core.data.setup import Setup
from sfd_core.data.signal.units import seconds_in
from sfd_core.errors import RecordingError

type Header = dict[str, list[str]]

_SPECIAL = re.compile(rb"\*\*\*Start_Special\*\*\*.*?(\*\*\*End_Special\*\*\*[^\n]*\n|\Z)", re.S)
_NAMES = re.compile(rb"\*\*\*End_of_Header\*\*\*[^\n]*\n[\s,]*(X_Value[^\n]*)\n")
_HEADER_LINE = re.compile(rb"\n(?!NaN|Inf)[A-Za-z]")
_HEADER_BYTES = 1 << 14  # a segment's header is looked for within these


def read(path: Path, setup: Setup) -> Contents:
    data = _SPECIAL.sub(b"", as_utf8(path.read_bytes()))
    if not data.endswith(b"\n"):
        raise RecordingError("the file is truncated: it stops within a line")
    separator = "," if re.search(rb"\nSeparator,", data[:2000]) else "\t"
    headers, bodies = _segments(data, separator)
    first = headers[0]
    names = list(takewhile(lambda name: name != "Comment", first["X_Value"]))
    if any(header["X_Value"] != first["X_Value"] for header in headers):
        raise RecordingError("its segments hold different channels")
    time_unit = axis_unit((key, cell) for key in first for cell in first[key][1:2]) or "s"
    stated = first.get("Decimal_Separator", first.get("Delta_X", []))  # early versions do not say
    decimal = "," if "," in "".join(stated[1:]) else "."
    announced = int(max(_numbers(headers[-1], "Samples"), default=1))
    earlier = sum(_rows(body) for body in bodies[:-1])
    body = bodies[0] if len(bodies) == 1 else memoryview(b"\n".join(bodies))
    values = _parse(body, len(names), separator, decimal)
    del data, bodies, body
    rows = len(values[0]) - earlier

    units = first.get("Y_Unit_Label", []) + [""] * len(names)
    columns = (
        Column.headed(x, name, time_unit if name == "X_Value" else unit)
        for name, unit in zip(names, units, strict=False)
        if not np.isnan(x := values.pop(0)).all() or name != "X_Value"
    )
    steps = [step * (seconds_in(time_unit) or 1) for step in _numbers(first, "Delta_X")]
    rates = {rate for step in steps if step != 1 and (rate := rate_of_step(step))}
    one_rate(rates, None)
    date, clock = (first.get(key, ["", ""])[1] for key in ("Date", "Time"))
    # With a single header, blocks of the announced length follow one another.
    defect = shortfall(rows, rows + -rows % announced)
    return assemble(columns, setup, rates)._replace(
        defect=defect, time=parse_time(f"{date} {clock}")
    )


def _segments(data: bytes, separator: str) -> tuple[list[Header], list[memoryview]]:
    """Each segment's header lines by their first cell, and its rows."""
    marks = list(_NAMES.finditer(data))
    starts = [0]
    for previous, mark in pairwise(marks):
        near = max(previous.end() - 1, mark.start() - _HEADER_BYTES)
        line = _HEADER_LINE.search(data, near, mark.start())
        starts.append(line.start() if line else mark.start())
    headers, bodies = [], []
    for start, mark, end in zip(starts, marks, [*starts[1:], len(data)], strict=False):
        lines = data[start : mark.end()].decode(errors="replace").splitlines()
        rows = ([cell.strip() for cell in line.split(separator)] for line in lines)
        headers.append({cells[0]: cells for cells in rows})
        while end > mark.end() and data[end - 1] in b"\r\n\t, ":
            end -= 1
        bodies.append(memoryview(data)[mark.end() : max(end, mark.end())])
    if not bodies or not all(bodies) or _HEADER_LINE.search(bodies[-1][-_HEADER_BYTES:]):
        raise RecordingError("the file is empty or truncated: a header has no samples below it")
    return headers, bodies


def _rows(body: memoryview) -> int:
    return int(np.count_nonzero(np.frombuffer(body, np.uint8) == ord("\n"))) + 1


def _numbers(header: Header, key: str) -> list[float]:
    """A header line's values, for the channels that have samples."""
    entries = zip(header.get(key, [])[1:], header.get("Samples", [])[1:], strict=False)
    return [float(cell.replace(",", ".")) for cell, samples in entries if cell and samples != "0"]


def _parse(body: memoryview, width: int, separator: str, decimal: str) -> list[np.ndarray]:
    """The first `width` columns. A row may be shorter than the rest, or end in a comment."""
    check_size(width // 2, 1)
    odd: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    lines = bytes(body[:_HEADER_BYTES]).splitlines()
    usual = max(width, lines[len(lines) // 2].count(separator.encode()) + 1)
    names = [str(at) for at in range(usual)]
    table = csv.read_csv(
        pa.BufferReader(body if len(lines) > 1 else bytes(body) + b"\n"),
        csv.ReadOptions(column_names=names, use_threads=False),  # with threads, rows are unnumbered
        csv.ParseOptions(delimiter=separator, quote_char=False, invalid_row_handler=set_aside),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.float64()),
            include_columns=names[:width],
            decimal_point=decimal,
        ),
    )
    values = [column.to_numpy() for column in table.columns]
    places, rows = [], []
    for skipped, row in enumerate(odd):
        if row.text.strip(separator):
            cells = [*row.text.replace(decimal, ".").split(separator), *[""] * width][:width]
            places.append(row.number - 1 - skipped)
            rows.append([float(cell.strip() or "nan") for cell in cells])
    if not rows:
        return values
    return [np.insert(x, places, more) for x, more in zip(values, np.transpose(rows), strict=True)]
