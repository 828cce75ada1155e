"""What the lines above a text file's numbers say about the recording as a whole."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from sfd_core.data.dates import is_date, parse_time
from sfd_core.data.readers.stated import axis_unit, in_words, named_rates
from sfd_core.data.readers.text_layout import SPACES, is_number, split
from sfd_core.data.signal.units import canonical_unit

_LENGTH = re.compile(
    r"(?i)(number of )?(samples|data points)|record length|sample count|total data rows"
)
_ENTRY = re.compile(
    r"""([^\W\d][^\t:=,;]{0,40}?) [\s:=,;]+         # Sample rate:
    ([-+]?\d (?:[\d.,] | [eE][-+]?\d | [ ]\d{3})*)  # 12,5
    \s? ([^\W\d]* (?:/s)?)                          # kHz""",
    re.VERBOSE,
)
_COMMON_UNIT = re.compile(r'(?im)^\W*(?:[\w-]+[ _]){0,2}units?[\s:=,;"]+([^\s,;"]+)[\s,;"]*$')
_START = re.compile(
    r"(?i)((start|trigger|acquisition|record|recording|measurement)[ _]?)?"
    r"(date|time|date\W?time|timestamp|t0|start|started|recorded|created|datum|uhrzeit)"
)


@dataclass(frozen=True)
class Preamble:
    rates: set[float]  # stated in words
    named: dict[str, float]  # rates that an abbreviation suggests
    length: int  # the samples that are announced, or 0
    unit: str  # of all channels
    time_unit: str
    time: datetime | None


def read_preamble(above: list[str], separator: str) -> Preamble:
    rows = [_cells(line, separator) for line in above if line.strip()]
    numbers = [
        (match[1].strip("# "), f"{match[2].rstrip(',.')} {match[3]}".strip())
        for row in rows
        for match in _ENTRY.finditer("\t".join(row))
    ]
    texts = [_key_and_value(line) for line in above]
    for keys, values in pairwise(rows):  # a value may stand below its key
        if not any(re.search(r"[:=]\s*\S", key) or is_number(key) for key in keys):
            below = [(k.strip("#:= "), v) for k, v in zip(keys, values, strict=False)]
            numbers += [(key, value) for key, value in below if re.match(r"[-+]?\d", value)]
            texts += below if len(keys) == 1 else []
    time_unit = axis_unit(texts)
    lengths = [int(value) for key, value in numbers if _LENGTH.fullmatch(key) and value.isdecimal()]
    rates = named_rates(numbers, time_unit)
    return Preamble(
        {rate for name, rate in rates.items() if in_words(name)},
        rates,
        min(lengths, default=0),
        next(filter(canonical_unit, _COMMON_UNIT.findall("\n".join(above))), ""),
        time_unit,
        start_time([value for key, value in texts if _START.fullmatch(key)]),
    )


def start_time(cells: list[str]) -> datetime | None:
    """The first date among the cells, with the time of day if that has a cell of its own."""
    date = next((cell for cell in cells if is_date(cell) and not is_number(cell)), "")
    clock = next((cell for cell in cells if re.match(r"\d\d?:\d\d", cell)), "")
    return parse_time(f"{date} {clock}") or parse_time(date)


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES or re.search(r"[:=] ?\d", line):
        return [line.replace('"', "").strip()]
    return split(line, separator)


def _key_and_value(line: str) -> tuple[str, str]:
    match = re.match(r'\W*([^\t:=,;"]{1,40})[\s:=,;"]+([^\t,;"]*)', line)
    return (match[1].strip(), match[2].strip()) if match else ("", "")
