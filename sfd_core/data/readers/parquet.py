"""Parquet: a column a channel, with the rate in a time column or in the file's metadata."""

import json
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from sfd_core.data.readers.assembly import assemble
from sfd_core.data.readers.column import Column
from sfd_core.data.readers.contents import Contents, check_size
from sfd_core.data.readers.stated import axis_unit, named_rates
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_USABLE = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_temporal)


def read(path: Path, setup: Setup) -> Contents:
    with parquet.ParquetFile(path, page_checksum_verification=True) as file:
        schema = file.schema_arrow
        names = [field.name for field in schema if any(test(field.type) for test in _USABLE)]
        if not names:
            raise RecordingError("it holds no column of numbers")
        check_size(len(names), file.metadata.num_rows)
        notes = {
            key.decode(): value.decode(errors="replace")
            for key, value in (schema.metadata or {}).items()
        }
        notes |= json.loads(notes.get("PANDAS_ATTRS", "{}"))
        named = named_rates(notes.items(), axis_unit(notes.items()))
        return assemble(_columns(file, names), setup, named=named)


def _columns(file: parquet.ParquetFile, names: list[str]) -> Iterator[Column]:
    for name in dict.fromkeys(names):
        for values in file.read([name]).columns:
            yield _column(values, "" if name.isdecimal() else name)
    # Of an evenly spaced index, pandas saves only the start and the step.
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("name"):
            values = index["start"] + index["step"] * np.arange(file.metadata.num_rows)
            yield Column.headed(values, str(index["name"]))


def _column(values: pa.ChunkedArray, name: str) -> Column:
    kind = values.type
    if pa.types.is_decimal(kind):
        values = values.cast(pa.string()).cast(pa.float64())  # a direct cast rounds twice
    elif pa.types.is_time(kind):
        values = values.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    column = Column.headed(values.to_numpy(), name)
    if column.start and getattr(kind, "tz", None):
        return column._replace(start=column.start.replace(tzinfo=UTC))
    return column
