"""One column of a file, and whether it is an axis rather than a signal."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from sfd_core.data.decoding import squash
from sfd_core.data.readers.clock import MIN_ROWS, counts, epoch_unit, is_whole
from sfd_core.data.signal.units import SECONDS, seconds_in, split_unit

_TIME = re.compile(r"(rel|relative|elapsed|date)?(time|times|timestamps?|zeit|temps|tiempo)|xvalue")
_TIME_HINT = re.compile(r"t|x|xaxis|.*(time|zeit|second|epoch).*")
_CALENDAR = re.compile(r"(year|month|day|date|hour|hr|min|minute|sec|second)s?|hh|mm|ss")
_INDEX = re.compile(r"t|i|n|no|nr|index|idx|samples?(no|nr|number|index)?|unnamed0")
_FREQUENCY = re.compile(r"f|freq.*|orders?|k?hz|cpm|.*[^a-z](k?hz|cpm)\W*")

BESIDE, STATED = -1, -2  # the `place` of an axis that is no column, and of the `time_column`


class Column(NamedTuple):
    values: np.ndarray
    name: str = ""
    unit: str = ""
    place: int = 0  # among the cells of a text file's line, counted from 1
    start: datetime | None = None  # of a column of dates

    @classmethod
    def headed(cls, values: np.ndarray, heading: str, unit: str = "") -> Column:
        """A column whose heading may hold its unit. Dates and durations become seconds."""
        name, own_unit = split_unit(heading)
        if values.dtype.kind in "mM":
            start = as_datetime(values[0]) if len(values) else None
            return cls((values - values[:1]) / np.timedelta64(1, "s"), "time", "s", start=start)
        if len(heading) > 1 and seconds_in(heading):
            own_unit = heading
        return cls(values, name, unit.strip("()[]- ") or own_unit)

    @property
    def is_frequency(self) -> bool:
        named = any(_FREQUENCY.fullmatch(text.lower()) for text in (self.name, f"({self.unit})"))
        return named and _rises(self.values, 2)

    @property
    def is_time(self) -> bool:
        name = squash(self.name)
        if _TIME.fullmatch(name):
            return True
        if (seconds_in(self.unit) or name == "t") and _rises(self.values, 1):
            return True
        return bool(seconds_in(self.unit) or _TIME_HINT.fullmatch(name)) and counts(self.values)

    @property
    def is_constant(self) -> bool:
        """One whole number throughout, as the hour of a short recording is."""
        x = self.values
        return len(x) >= MIN_ROWS and x[0] == x[1] and x.min() == x.max() and is_whole(x[:1])

    def is_counter(self, first: bool) -> bool:
        """Whether it counts or steps. A very short column also needs a fitting name or start."""
        x = self.values
        if len(x) >= MIN_ROWS:
            return counts(x) or (bool(_CALENDAR.fullmatch(squash(self.name))) and self.is_constant)
        if not (first and _rises(x, 2)):
            return False
        straight = np.abs(x - np.linspace(x[0], x[-1], len(x))).max() <= 0.01 * float(x[-1] - x[0])
        return bool(straight and (_INDEX.fullmatch(squash(self.name)) if self.name else x[0] == 0))

    @property
    def began(self) -> datetime | None:
        """The moment of the first sample, if this axis holds dates or times since 1970."""
        if self.start or not (unit := epoch_unit(self.values)):
            return self.start
        return datetime.fromtimestamp(float(self.values[0]) * SECONDS[unit], UTC)


def as_datetime(value: object) -> datetime | None:
    """A NumPy date; None for anything else, and for the zero of a clock that was never set."""
    if not (isinstance(value, np.datetime64) and value > np.datetime64("1971")):
        return None
    moment = value.astype("datetime64[us]").item()
    return moment if isinstance(moment, datetime) else None


def _rises(x: np.ndarray, times: int) -> bool:
    if (x[1:64] < x[: len(x[1:64])]).any():  # settles nearly every signal at once
        return False
    return bool((x[1:] >= x[:-1]).all() and np.count_nonzero(x[1:] > x[:-1]) >= times)
