"""From a table's columns to channels: time and index columns are set apart, and give the rate."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sfd_core.data.decoding import squash
from sfd_core.data.readers.clock import one_rate, rate_of_times, stored_rates
from sfd_core.data.readers.contents import Contents, check_size
from sfd_core.data.setup import Setup
from sfd_core.data.signal.units import seconds_in, split_unit
from sfd_core.errors import RecordingError

_TIME = re.compile(r"(rel|relative|elapsed|date)?(time|times|timestamps?|zeit|temps|tiempo)|xvalue")
_INDEX = re.compile(r"t|i|n|no|nr|index|idx|samples?(no|nr|number|index)?|unnamed0")
_FREQUENCY = re.compile(r"f|freqs?|frequen(cy|cies|z)|orders?|hz")


class Column(NamedTuple):
    values: np.ndarray
    name: str = ""
    unit: str = ""

    @classmethod
    def headed(cls, values: np.ndarray, heading: str, unit: str = "") -> "Column":
        """A column whose heading may hold its unit. Dates and durations become seconds."""
        name, own_unit = split_unit(heading)
        if values.dtype.kind in "mM":
            return cls((values - values[:1]) / np.timedelta64(1, "s"), "time", "s")
        if len(heading) > 1 and seconds_in(heading):
            own_unit = heading
        return cls(values, name, unit.strip("()[]- ") or own_unit)

    @property
    def is_frequency(self) -> bool:
        named = _FREQUENCY.fullmatch(squash(self.name)) or self.unit.lower() in ("hz", "khz")
        return bool(named) and _rises(self.values, 2)

    @property
    def is_time(self) -> bool:
        if _TIME.fullmatch(squash(self.name)):
            return True
        return bool(seconds_in(self.unit) or squash(self.name) == "t") and _rises(self.values, 1)


def assemble(columns: Sequence[Column], setup: Setup, rates: set[float]) -> Contents:
    """The channels among the columns. `rates` are those that the file states elsewhere."""
    if len({len(column.values) for column in columns}) > 1:
        lengths = ", ".join(f"{column.name} {len(column.values):,}" for column in columns[:8])
        raise RecordingError(f"its channels differ in length ({lengths}): it may be truncated")
    if not columns or not len(columns[0].values):
        raise RecordingError("the file is empty: it holds no samples")
    axes: list[Column] = []
    channels: list[Column] = []
    for at, column in enumerate(columns):
        if column.values.dtype.kind == "c" or (not channels and column.is_frequency):
            raise RecordingError("it holds a spectrum, not a time signal")
        if column.is_time or (len(columns) > 1 and _counts_rows(column, first=at == 0)):
            axes.append(column)
        elif stated := stored_rates([(column.name, f"{float(column.values[0]):e} {column.unit}")]):
            rates = rates | stated
        else:
            channels.append(column)
    if not channels:
        raise RecordingError("it holds a time column, but no signal")
    check_size(len(channels), len(channels[0].values))
    expected = max(rates, default=setup.sample_rate)
    clocks = [axis for axis in axes if axis.is_time] or axes
    measured = {rate_of_times(clock.values, clock.unit, expected) for clock in clocks}
    return Contents(
        np.stack([channel.values for channel in channels]),
        one_rate({rate for rate in measured if rate} or rates, setup.sample_rate),
        tuple(channel.name for channel in channels),
        tuple(channel.unit for channel in channels),
    )


def _counts_rows(column: Column, first: bool) -> bool:
    """Whether a column is time or an index, whatever its name: no vibration only ever rises."""
    x = column.values
    if not _rises(x, 2 if first else 15):
        return False
    if first and len(x) >= 16:
        return True
    straight = np.abs(x - np.linspace(x[0], x[-1], len(x))).max() <= 0.01 * float(x[-1] - x[0])
    likely = len(x) >= 16 or (_INDEX.fullmatch(squash(column.name)) if column.name else x[0] == 0)
    return bool(straight and likely)


def _rises(x: np.ndarray, times: int) -> bool:
    if (x[1:64] < x[: len(x[1:64])]).any():  # settles nearly every signal at once
        return False
    return bool((x[1:] >= x[:-1]).all() and np.count_nonzero(x[1:] > x[:-1]) >= times)
