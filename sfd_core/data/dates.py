"""Dates and times as people and instruments write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATES = (
    r"(?P<year>\d{4})[-/._:](?P<month>\d\d?)[-/._:](?P<day>\d\d?)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d\d?)[-. ]*(?P<month>[a-z]{3})[a-z]*[-., ]*(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3})[a-z]*\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    # With dashes, a short year could as well stand first.
    r"(?P<day>\d\d?)(?P<mark>[-/._]) ?(?P<month>\d\d?)(?P=mark) ?(?P<year>\d{4}|(?<![-_])\d\d)",
)
_CLOCK = (
    r"(?:[-_.,t ]*(?P<hour>\d\d|\d(?=\D))[-_.:h]?(?P<minute>\d\d)"
    r"(?:[-_.:]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)
_FORMS = [re.compile(r"(?:[a-z]{3,9},? )??" + date + _CLOCK) for date in _DATES]
EPOCH_SECONDS = (1e9, 4e9)  # the years 2001 to 2096, counted from 1970
_EXCEL_ZERO = datetime(1899, 12, 30)
_EXCEL_DAYS = (36_526, 55_000)  # the years 2000 to 2050


def parse_time(text: str) -> datetime | None:
    """The moment that a text names; None if it names none, or might name two."""
    return parse_times([text])[0]


def parse_times(cells: Sequence[str]) -> list[datetime | None]:
    """The moments in a column. A date such as 31/1/2025 decides how 1/2/2025 is read."""
    readings = [_readings(cell) for cell in cells]
    orders = {order for found in readings if len(found) == 1 for order in found} - {""}

    def settle(cell: str, found: dict[str, datetime]) -> datetime | None:
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if not orders and re.match(r"\s*\d+\.", cell):  # with dots, the day stands first
            return found["day first"]
        return found[min(orders)] if len(orders) == 1 else None

    return [settle(cell, found) for cell, found in zip(cells, readings, strict=True)]


def from_excel_days(cells: Sequence[str]) -> list[str]:
    """A column of dates that Excel saved as its day numbers, as ISO text. Any other is kept."""
    try:
        days = {cell: float(cell.replace(",", ".")) for cell in cells if cell}
    except ValueError:
        return list(cells)
    if not all(_EXCEL_DAYS[0] <= day <= _EXCEL_DAYS[1] for day in days.values()):
        return list(cells)
    return [c and str(_EXCEL_ZERO + timedelta(seconds=round(days[c] * 86_400))) for c in cells]


def is_date(text: str) -> bool:
    return bool(_readings(text))


def _readings(text: str) -> dict[str, datetime]:
    """The possible moments, by the order of day and month; that is "" where it is beyond doubt."""
    text = " ".join(text[:80].lower().split())
    if re.fullmatch(r"\d{10}(\.\d+)?", text) and EPOCH_SECONDS[0] < float(text) < EPOCH_SECONDS[1]:
        with suppress(ValueError):
            datetime.strptime(text, "%Y%m%d%H")
            return {}  # 2025013108 is rather a date with its hour
        return {"": datetime.fromtimestamp(float(text), UTC)}
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if not match:
        return {}
    parts = match.groupdict("")
    orders = {"": parts}
    if "mark" in parts:
        swapped = parts | {"day": parts["month"], "month": parts["day"]}
        orders = {"day first": parts, "month first": swapped}
    found = {}
    for order, each in orders.items():
        with suppress(ValueError):
            found[order] = _moment(each)
    return found


def _moment(parts: dict[str, str]) -> datetime:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year < 70 else 1900
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    month = int(parts["month"]) if parts["month"].isdecimal() else _MONTHS.index(parts["month"]) + 1
    zone = "Z" if parts["zone"].isalpha() else parts["zone"]
    return datetime.fromisoformat(
        f"{year:04}-{month:02}-{parts['day']:0>2}T{hour:02}:{parts['minute']:0>2}:"
        f"{parts['second']:0>2}.{parts['fraction']:0<6}{zone}"
    )
