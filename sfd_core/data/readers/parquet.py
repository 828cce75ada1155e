"""Parquet: a column a channel, with the rate in a time column or in the file's metadata."""

import json
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from sfd_core.data.readers.clock import stored_rates
from sfd_core.data.readers.columns import Column, assemble
from sfd_core.data.readers.contents import Contents, check_size
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_USABLE = (pa.types.is_floating, pa.types.is_integer, pa.types.is_timestamp, pa.types.is_duration)


def read(path: Path, setup: Setup) -> Contents:
    with parquet.ParquetFile(path, page_checksum_verification=True) as file:
        schema = file.schema_arrow
        names = [field.name for field in schema if any(test(field.type) for test in _USABLE)]
        if not names:
            raise RecordingError("it holds no column of numbers")
        check_size(len(names), file.metadata.num_rows)
        table = file.read(names)
    notes = {
        key.decode(): value.decode(errors="replace")
        for key, value in (schema.metadata or {}).items()
    }
    notes |= json.loads(notes.get("PANDAS_ATTRS", "{}"))
    columns = [
        Column.headed(values.to_numpy(), "" if name.isdecimal() else name)
        for name, values in zip(table.column_names, table.columns, strict=True)
    ]
    return assemble(columns, setup, stored_rates(notes.items()))
