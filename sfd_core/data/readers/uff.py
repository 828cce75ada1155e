"""Universal File Format. Each time record is a channel, or the next block of one."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sfd_core.data.dates import parse_time
from sfd_core.data.readers.assembly import assemble
from sfd_core.data.readers.clock import counts
from sfd_core.data.readers.column import Column
from sfd_core.data.readers.contents import Contents, ask_for_records, check_size
from sfd_core.data.readers.stated import axis_unit, rate_of_step
from sfd_core.data.readers.uff_sets import Function, functions
from sfd_core.data.readers.variables import choose
from sfd_core.data.setup import Setup
from sfd_core.data.signal.units import canonical_unit, conversion, seconds_in
from sfd_core.errors import RecordingError

_GENERAL, _TIME_RESPONSE = 0, 1  # function types
_UNKNOWN, _TIME = 0, 17  # abscissa types
_MOTION = {8: ("mm", 1000), 11: ("m/s", 1), 12: ("m/s²", 1)}  # a unit, and how many make the SI one
_ROUNDING = 2e-5  # of a start time or a step, which are written with six digits


def read(path: Path, setup: Setup) -> Contents:
    found = list(functions(path.read_bytes()))
    if not found:
        raise RecordingError("it holds geometry or other sets, but no time signal (set 58)")
    channels = _by_title(_chained(list(filter(_is_time_record, found))), setup)
    if not channels:
        raise RecordingError("it holds a spectrum or another function, not a time signal")
    lengths = {title: sum(block.length for block in chain) for title, chain in channels.items()}
    if len({(lengths[title], chain[0].step) for title, chain in channels.items()}) > 1:
        channels = {t: channels[t] for t in choose(lengths, setup, path, "time record")}
    check_size(len(channels), max(lengths[title] for title in channels))
    firsts = [chain[0] for chain in channels.values()]
    rates = {rate_of_step(f.step * (seconds_in(_time_unit(f)) or 1)) for f in firsts if f.even}
    columns = (column for title, chain in channels.items() for column in _columns(title, chain))
    contents = assemble(columns, setup, filter(None, rates))
    return contents._replace(time=parse_time(firsts[0].date))


def _is_time_record(function: Function) -> bool:
    axes = {_TIME_RESPONSE: (_TIME, _UNKNOWN), _GENERAL: (_TIME,)}.get(function.kind, ())
    return function.abscissa.kind in axes and not function.is_complex


def _time_unit(function: Function) -> str:
    return axis_unit([("x unit", function.abscissa.unit)]) or "s"


def _chained(records: list[Function]) -> list[list[Function]]:
    """Records of one point, each starting where the last one ends, are blocks of one channel."""
    chains: dict[object, list[list[Function]]] = {}
    ordered = []
    for record in records:
        alike = chains.setdefault((record.point, record.step, record.ordinate), [])
        slack = record.step / 2 + _ROUNDING * abs(record.start)
        fitting = [
            chain
            for chain in alike
            if record.step > 0
            and abs(chain[-1].start + chain[-1].length * record.step - record.start) <= slack
        ]
        if fitting:
            max(fitting, key=lambda chain: chain[0].title == record.title).append(record)
        else:
            alike.append([record])
            ordered.append(alike[-1])
            check_size(len(alike) // 16, 1)
    return ordered


def _by_title(chains: list[list[Function]], setup: Setup) -> dict[str, list[Function]]:
    groups: dict[tuple[str, str], list[list[Function]]] = {}
    for chain in chains:
        groups.setdefault((chain[0].title, chain[0].point), []).append(chain)
    if setup.records:
        chains = [[block for chain in group for block in chain] for group in groups.values()]
    for group in groups.values() if setup.records is None else ():
        if len({(chain[0].start, chain[0].date) for chain in group}) > 1:
            raise ask_for_records(f"{len(group)} records of one point, made at different times")
    titles = [
        first.title if first.title not in ("", "NONE") else first.point.removeprefix("NONE ")
        for first, *_ in chains
    ]
    if len(set(titles)) < len(titles):
        titles = [f"channel {number}" for number in range(1, len(titles) + 1)]
    return dict(zip(titles, chains, strict=True))


def _columns(title: str, chain: list[Function]) -> Iterator[Column]:
    first = chain[0]
    table = np.concatenate([block.values() for block in chain], dtype=np.float64)
    if not first.even:
        yield Column(table[:, 0], "time", _time_unit(first))
    unit, factor = _unit(first)
    table[:, -1] *= factor
    column = Column.headed(table[:, -1], title, unit)
    # A title such as "Time" usually tells the kind of function, and not that it is a clock.
    yield column._replace(name="") if column.is_time and not counts(column.values) else column


def _unit(function: Function) -> tuple[str, float]:
    """The unit, and the factor that brings the values to it.

    Motion is in the length unit of set 164, even where the label still names the SI unit.
    """
    kind, label = function.ordinate
    if not function.per_metre or kind not in _MOTION:
        return label, 1
    unit, in_si = _MOTION[kind]
    if canonical_unit(label) and conversion(label, unit) != in_si:
        return label, 1
    return unit, in_si / function.per_metre
