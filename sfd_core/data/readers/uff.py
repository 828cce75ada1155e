"""Universal File Format, sets 58 and 58b. Each time record is a channel."""

import re
from pathlib import Path
from typing import Any

import pyuff

from sfd_core.data.readers.clock import rate_of_step
from sfd_core.data.readers.columns import Column, assemble
from sfd_core.data.readers.contents import Contents, check_size, shortfall
from sfd_core.data.readers.variables import choose
from sfd_core.data.setup import Setup
from sfd_core.data.signal.units import seconds_in
from sfd_core.errors import RecordingError

_FUNCTION = 58
_GENERAL, _TIME_RESPONSE = 0, 1  # function types
_UNKNOWN, _TIME = 0, 17  # abscissa types
_DELIMITER = rb" {4}-1\s*"


def read(path: Path, setup: Setup) -> Contents:
    with path.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, 2) - 4096))
        tail = stream.read()
    if not re.search(_DELIMITER + b"$", tail) or re.search(2 * _DELIMITER + b"$", tail):
        raise RecordingError("the file is truncated, or no UFF file: its last set is not closed")
    file = pyuff.UFF(str(path))
    sets = [at for at, kind in enumerate(file.get_set_types()) if kind == _FUNCTION]
    if not sets:
        raise RecordingError("it holds geometry or other sets, but no time signal (set 58)")
    headers = {at: file.read_sets(at, header_only=True) for at in sets}
    headers = {at: header for at, header in headers.items() if _is_time_record(header)}
    if not headers:
        raise RecordingError("it holds a spectrum or another function, not a time signal")
    titles = {at: _title(header) for at, header in headers.items()}
    if len(set(titles.values())) < len(titles):
        titles = {at: f"channel {number}" for number, at in enumerate(titles, 1)}
    places = {title: at for at, title in titles.items()}
    shapes = {(header["num_pts"], header["abscissa_inc"]) for header in headers.values()}
    chosen = choose(places, setup, path, "time record") if len(shapes) > 1 else list(places)
    check_size(len(chosen), max(headers[places[title]]["num_pts"] for title in chosen))

    columns, rates = [], set()
    for title in chosen:
        record = file.read_sets(places[title])
        length, unit = record["num_pts"], record["abscissa_axis_units_lab"]
        if missing := shortfall(len(record["data"]), length):
            raise RecordingError(missing)
        if not record["abscissa_spacing"]:
            columns.append(Column(record["x"][:length], "time", unit if seconds_in(unit) else "s"))
        elif rate := rate_of_step(record["abscissa_inc"] * (seconds_in(unit) or 1)):
            rates.add(rate)
        values = record["data"][:length]
        columns.append(
            Column.headed(values, title, record["ordinate_axis_units_lab"].replace("NONE", ""))
        )
    return assemble(columns, setup, rates)


def _is_time_record(header: dict[str, Any]) -> bool:
    axis = header["abscissa_spec_data_type"]
    if header["func_type"] == _TIME_RESPONSE:
        return axis in (_TIME, _UNKNOWN)
    return header["func_type"] == _GENERAL and axis == _TIME


def _title(header: dict[str, Any]) -> str:
    point = f"{header['rsp_ent_name']} {header['rsp_node']} {header['rsp_dir']}"
    return header["id1"] if header["id1"] not in ("", "NONE") else point.removeprefix("NONE ")
