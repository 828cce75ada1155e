"""From a file's columns to channels: those that count or tell time are set apart."""

from collections.abc import Iterable, Mapping
from itertools import takewhile

import numpy as np

from sfd_core.data.readers.clock import missing_unit, rate_of_times
from sfd_core.data.readers.column import STATED, Column
from sfd_core.data.readers.contents import Contents, check_size
from sfd_core.data.readers.stated import (
    SLOWEST,
    SPECTRUM,
    inferred_rate,
    is_among,
    named_rates,
    one_rate,
    plausible,
)
from sfd_core.data.recording import exact_float
from sfd_core.data.setup import Setup
from sfd_core.data.signal.units import seconds_in
from sfd_core.errors import RecordingError

_SHORT = 256  # samples; a shorter file is never judged, so its time unit is not asked for


def assemble(
    columns: Iterable[Column],
    setup: Setup,
    rates: Iterable[float] = (),
    named: Mapping[str, float] | None = None,
) -> Contents:
    """The channels among the columns. Pass a generator, so that each is freed once it is copied.

    `rates` are those that the format states, and `named` those that only a name suggests.
    """
    axes, channels, in_columns = _sort(_wanted(columns, setup), setup)
    rate = _rate(axes, setup, set(rates), {**(named or {}), **in_columns})
    time = next(filter(None, (axis.began for axis in axes)), None)
    if setup.records:
        channels = _joined(channels)
    check_size(len(channels), len(channels[0].values))
    names, units = tuple(c.name for c in channels), tuple(c.unit for c in channels)
    return Contents(_stacked(channels), rate, names, units, time=time)


def _wanted(given: Iterable[Column], setup: Setup) -> list[Column]:
    """Without the columns that dataset.toml ignores, and with its time column named as such."""
    columns = []
    for place, column in enumerate(given, 1):
        place = column.place or place
        if place == setup.time_column or is_among(column.name, [setup.time_column]):
            columns.append(column._replace(name="time", place=STATED))
        elif place not in setup.ignore_columns and not is_among(column.name, setup.ignore_columns):
            columns.append(column._replace(place=place))
    return columns


def _check_lengths(columns: list[Column]) -> None:
    if len({len(column.values) for column in columns}) > 1:
        lengths = ", ".join(f"{column.name} {len(column.values):,}" for column in columns[:8])
        raise RecordingError(f"its channels differ in length ({lengths}): it may be truncated")


def _sort(
    columns: list[Column], setup: Setup
) -> tuple[list[Column], list[Column], dict[str, float]]:
    """The axes, the channels, and the rates that columns such as `fs` repeat in every row."""
    if not setup.records:
        _check_lengths(columns)
    if not columns or not all(len(column.values) for column in columns):
        raise RecordingError("the file is empty: it holds no samples")
    axes: list[Column] = []
    channels: list[Column] = []
    named: dict[str, float] = {}
    tacho = setup.tacho and setup.tacho.channel
    for at, column in enumerate(columns):
        if column.values.dtype.kind == "c" or (not channels and column.is_frequency):
            raise RecordingError(SPECTRUM)
        # An encoder's angle counts, and yet may be the tachometer.
        is_tacho = is_among(column.name, [tacho]) or (
            tacho == len(channels) + 1 and at == len(columns) - 1
        )
        if column.is_time or (len(columns) > 1 and not is_tacho and column.is_counter(at == 0)):
            if not any(axis.is_time for axis in axes):
                del channels[len(channels) - _slow_digits(channels, at, len(columns)) :]
            axes.append(column)
        elif stated := named_rates([(column.name, f"{float(column.values[0]):e} {column.unit}")]):
            named |= stated
        else:
            channels.append(column)
    if not channels:
        raise RecordingError("it holds a time column, but no signal")
    return axes, channels, named


def _slow_digits(before: list[Column], at: int, width: int) -> int:
    """How many columns before a counter are the hour and minute of its clock, and did not change.

    Dead sensors are constant too, and must stay: they read alike, or stand among the channels.
    """
    still = [column.values[0] for column in takewhile(lambda c: c.is_constant, reversed(before))]
    leading = len(still) == at < width - 1 and (at > 1 or any(still))
    return len(still) if leading or len(set(still)) > 1 else 0


def _rate(
    axes: list[Column], setup: Setup, rates: set[float], named: dict[str, float]
) -> float | None:
    """A time column's rate, else the one that the format states, else one that a name suggests."""
    expected = max(rates, default=setup.sample_rate or max(named.values(), default=None))
    clocks = [a for a in axes if a.place == STATED] or [a for a in axes if a.is_time]
    measured, unitless = set(), None
    for axis in clocks or filter(_ticks, axes):
        rate = rate_of_times(axis.values, axis.unit, expected)
        if not rate:
            continue
        sure = plausible(rate) or seconds_in(axis.unit) or axis.began or rate == expected
        if not sure and (setup.sample_rate or (rate < SLOWEST and len(axis.values) >= _SHORT)):
            unitless = rate
            continue
        if clocks or not axis.name:
            measured.add(rate)
        else:
            named = named | {axis.name: rate}
    stored = set(filter(plausible, measured)) or rates or measured
    rate = one_rate(stored, setup.sample_rate) or inferred_rate(named, setup)
    if not (rate or setup.sample_rate):
        if unitless:
            raise missing_unit(unitless)
        if setup.time_column and not any(axis.place == STATED for axis in axes):
            raise RecordingError(f"it has no column {setup.time_column!r}, the `time_column`")
    return rate


def _ticks(axis: Column) -> bool:
    """Whether a counter follows the rows closely enough to give their rate, or show a lost one."""
    steps = np.diff(axis.values[:4096].astype(np.float64))
    rises = steps[steps > 0]
    if len(rises) < len(steps) / 20 or (axis.unit and not seconds_in(axis.unit)):
        return False
    if axis.place == 1:
        return bool(np.count_nonzero(steps < 0) < len(rises))
    usual = np.median(rises)
    return bool(np.mean(np.abs(steps - usual) < usual / 3) > 0.7)


def _joined(records: list[Column]) -> list[Column]:
    """Records of one name, end to end, are one channel."""
    parts: dict[str, list[Column]] = {}
    for record in records:
        parts.setdefault(record.name, []).append(record)
    channels = [
        same[0]._replace(values=np.concatenate([record.values for record in same]))
        for same in parts.values()
    ]
    _check_lengths(channels)
    return channels


def _stacked(channels: list[Column]) -> np.ndarray:
    """One matrix, without a copy if the channels already make up one. Empties the list."""
    first = channels[0].values
    shape = len(channels), len(first)
    if len(channels) == 1 and first.flags.writeable:
        return first[None]
    whole = first.base
    if isinstance(whole, np.ndarray) and whole.size == shape[0] * shape[1] and whole.flags.forc:
        for order in "C", "F":  # channel after channel, or interleaved
            matrix = whole.reshape(-1, order="A").reshape(shape, order=order)
            rows = zip(matrix, channels, strict=True)
            if all(row.__array_interface__ == c.values.__array_interface__ for row, c in rows):
                return matrix
    del first, whole
    matrix = np.empty(shape, exact_float(*(channel.values.dtype for channel in channels)))
    for row in matrix:
        row[:] = channels.pop(0).values
    return matrix
