"""CSV, TSV and TXT, as instruments and spreadsheets save them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from sfd_core.data.decoding import as_utf8
from sfd_core.data.readers.assembly import assemble
from sfd_core.data.readers.clock import is_whole
from sfd_core.data.readers.column import Column
from sfd_core.data.readers.contents import MAX_CHANNELS, MAX_VALUES, Contents, check_size, shortfall
from sfd_core.data.readers.text_first_row import check_line_above
from sfd_core.data.readers.text_heading import read_heading
from sfd_core.data.readers.text_layout import SPACES, Layout, find_layout, split
from sfd_core.data.readers.text_preamble import Preamble, read_preamble, start_time
from sfd_core.data.readers.text_rows import LONG_LINE, has_long_rows, read_rows
from sfd_core.data.readers.text_table import check_last_number, read_table
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_HEAD_BYTES = 1 << 16  # the numbers must begin within these
_MAX_BARE_SETTINGS = 8  # lines
_OUT_OF_RANGE = 200  # times the largest sample; no sensor's first value lies that far out


def read(path: Path, setup: Setup) -> Contents:
    data = _skip(as_utf8(path.read_bytes()).removesuffix(b"\x1a"), setup.skip_rows)
    if has_long_rows(data[: _HEAD_BYTES + setup.skip_rows].decode(errors="replace")) and (
        setup.records or data.count(b"\n") <= 2 * MAX_CHANNELS + setup.skip_rows
    ):
        return _read_long_rows(data.decode(errors="replace").splitlines(), setup)
    size = _HEAD_BYTES + setup.skip_rows
    head = data[:size].splitlines(keepends=True)[: -1 if len(data) > size else None]
    lines = [line.decode(errors="replace").rstrip("\r\n") for line in head]
    layout = find_layout(lines)
    check_line_above(lines, layout)
    preamble = read_preamble(lines[: layout.start], layout.separator)
    names, units = read_heading(lines[: layout.start], layout)
    check_last_number(data)
    if len(layout.numbers) > 2 * MAX_CHANNELS or len(data) > MAX_VALUES:
        check_size(len(layout.numbers), data.count(b"\n"))  # spare the parsing
    table = read_table(data, head, layout)
    del data
    defect = shortfall(len(table), preamble.length)
    columns = _columns(
        dict(zip(table.column_names, table.columns, strict=True)), layout, names, units
    )
    del table
    contents = _assemble(columns, preamble, setup)
    _check_first_rows(contents.samples, layout.start)
    first_row = start_time(split(lines[layout.start], layout.separator))
    return contents._replace(defect=defect, time=first_row or contents.time)


def _skip(data: bytes, rows: int) -> bytes:
    """The first lines emptied, so that the others keep their numbers."""
    if not rows:
        return data
    end = b"\n" if b"\n" in data[:_HEAD_BYTES] or b"\r" not in data[:_HEAD_BYTES] else b"\r"
    *skipped, rest = data.split(end, rows)
    return b"\n" * rows + rest if len(skipped) == rows else b""


def _read_long_rows(lines: list[str], setup: Setup) -> Contents:
    preamble = read_preamble([line for line in lines if len(line) <= LONG_LINE], SPACES)
    columns, records = read_rows(lines, setup.records)
    contents = _assemble(iter(columns), preamble, replace(setup, records=records))
    return contents._replace(defect=shortfall(contents.samples.shape[1], preamble.length))


def _assemble(columns: Iterator[Column], preamble: Preamble, setup: Setup) -> Contents:
    def with_time_unit(column: Column) -> Column:
        is_clock = column.is_time and not (column.unit or is_whole(column.values[:64]))
        return column._replace(unit=preamble.time_unit) if is_clock else column

    contents = assemble(map(with_time_unit, columns), setup, preamble.rates, preamble.named)
    units = tuple(unit or preamble.unit for unit in contents.units)
    return contents._replace(units=units, time=contents.time or preamble.time)


def _columns(
    table: dict[str, pa.ChunkedArray], layout: Layout, names: list[str], units: list[str]
) -> Iterator[Column]:
    timed = False
    for at in layout.numbers:
        column = Column.headed(table.pop(str(at)).to_numpy(), names[at], units[at])
        timed = timed or column.is_time
        yield column._replace(place=at + 1)
    if layout.stamp is not None and not timed:
        seconds = _seconds(table.pop(str(layout.stamp)))
        yield Column(seconds, "time", "s", place=layout.stamp + 1)


def _seconds(stamps: pa.ChunkedArray) -> np.ndarray:
    """Times of day as seconds, also past midnight."""
    import pyarrow.compute as pc

    pattern = r"(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>\d+(?:\.\d+)?)(?::(?P<ticks>\d+))?"
    parts = pc.extract_regex(pc.replace_substring(stamps, ",", "."), pattern).flatten()
    hours, minutes, seconds, ticks = (
        pc.utf8_lpad(part, 1, "0").cast(pa.float64()).to_numpy() for part in parts
    )
    # After a third colon stand milli- or microseconds, perhaps without their leading zeros.
    seconds = seconds + ticks / 10 ** (pc.max(pc.utf8_length(parts[3])).as_py() or 0)
    return np.unwrap(3600 * hours + 60 * minutes + seconds, period=43200)


def _check_first_rows(samples: np.ndarray, start: int) -> None:
    """Refuse settings without a key, such as the rate and the length, above the samples."""
    first, rest = samples[:, :_MAX_BARE_SETTINGS], samples[:, _MAX_BARE_SETTINGS:4096]
    if rest.shape[1] < 200 or is_whole(rest):
        return
    far = (first == np.round(first)) & (first > _OUT_OF_RANGE * np.abs(rest).max())
    if far.any():
        last = start + np.flatnonzero(far.any(axis=0))[-1] + 1
        raise RecordingError(
            f"line {last} holds {first[far][-1]:g}, far outside the signal; if the samples begin "
            f"below it, put `skip_rows = {last}` in dataset.toml"
        )
