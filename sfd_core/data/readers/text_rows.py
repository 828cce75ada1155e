"""Text files with a whole waveform in a row, or in one cell of a row."""

import re

import numpy as np

from sfd_core.data.decoding import plain_number
from sfd_core.data.readers.column import Column
from sfd_core.data.readers.contents import MAX_CHANNELS, ask_for_records, check_size
from sfd_core.data.readers.text_layout import (
    decimal_mark,
    find_separator,
    is_missing,
    is_number,
    split,
)
from sfd_core.data.signal.units import is_unit
from sfd_core.errors import RecordingError

LONG_LINE = 2 * MAX_CHANNELS  # characters; a shorter line cannot hold too many channels
_MAX_KEYS = 32  # cells beside a waveform
_MANY_ROWS = 16  # more unnamed rows than this are as likely to be records as sensors
_ENCLOSED = re.compile(rf'["\[]([^"\[\]]{{{LONG_LINE},}})["\]]')
_SENSOR = re.compile(r"(?i)sensor|chan|^ch$|axis|direction|point|name")


def has_long_rows(head: str) -> bool:
    """Whether a line holds more numbers than a file can have channels."""
    longest = max(head.splitlines(), key=len, default="")
    numbers = re.sub(r'["\[\]]', "", longest)
    if len(longest) <= LONG_LINE:
        return False
    return sum(map(is_number, split(numbers, _separator(numbers)))) > MAX_CHANNELS + 1


def read_rows(lines: list[str], records: bool | None) -> tuple[list[Column], bool]:
    """The waveforms, and whether they are records that follow on rather than channels."""
    first = next(at for at, line in enumerate(lines) if len(line) > LONG_LINE)
    header = re.split(r'"?\s*[,;\t|]\s*"?', lines[first - 1].strip('"')) if first else []
    if any(map(is_number, header)):
        header = []
    rows = [_take_apart(line, header) for line in lines if len(line) > LONG_LINE]
    keys = [key for key, _ in rows]
    several = len(rows[0][1]) > 1
    sensor = next((at for at, name in enumerate(header) if _SENSOR.search(name)), None)
    names = [_name(key, sensor) for key in keys]
    if records is None and len(rows) > 1:
        records = sensor is not None and len(set(keys)) == 1
        named = all(names) and len(set(names)) == len(names)
        if not (records or named) and (any(keys) or several or len(rows) > _MANY_ROWS):
            raise ask_for_records(f"{len(rows)} rows of samples")
    columns = []
    for name, (key, waves) in zip(names, rows, strict=True):
        unit = next((cell for cell in key[1:] if is_unit(cell)), "")
        for at, values in enumerate(waves, -len(waves)):
            title = header[at] if len(header) >= len(waves) else str(at + len(waves) + 1)
            heading = f"{name} {title}".strip() if several else name
            columns.append(Column.headed(values, heading, unit))
    return columns, bool(records)


def _name(key: tuple[str, ...], sensor: int | None) -> str:
    """The cell that names a row's sensor. A bare number or a date may as well count records."""
    if sensor is not None and sensor < len(key):
        return key[sensor]
    return next((cell for cell in key[:1] if re.match(r"[^\W\d]", cell)), "")


def _separator(numbers: str) -> str:
    return find_separator([numbers[len(numbers) // 4 :][: 4 * LONG_LINE]])


def _take_apart(line: str, header: list[str]) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The cells that describe a row, and its waveforms."""
    if waves := _ENCLOSED.findall(line):
        cells = re.split(r"[,;\t|]", re.sub(r'["\[\]]', "", _ENCLOSED.sub("", line)))
    else:
        outer = next((mark for mark in "\t;|," if 0 < line.count(mark) <= _MAX_KEYS), None)
        cells = line.split(outer) if outer else [line]
        waves = [cell for cell in cells if len(cell) > LONG_LINE]
    keys = [cell.strip('" ') for cell in cells if len(cell) <= LONG_LINE]
    # Under a header such as "id,values", the cells before the waveform may be whole numbers.
    ids = 0 if any(keys) else len(header) - 1
    found = []
    for wave in waves:
        separator = _separator(wave)
        check_size(1, wave.count(separator))
        cells = split(wave.strip(), separator)
        start = 0
        while start < min(len(cells), _MAX_KEYS) and (
            _is_text(cells[start]) or (start < ids and cells[start].isdecimal())
        ):
            start += 1
        keys += cells[:start]
        while cells and (not cells[-1] or _is_text(cells[-1])):
            keys.append(cells.pop())
        found.append(_values(cells[start:]))
    return tuple(filter(None, keys)), found


def _is_text(cell: str) -> bool:
    return not cell or not (is_number(cell) or is_missing(cell))


def _values(cells: list[str]) -> np.ndarray:
    decimal = decimal_mark([cell for cell in cells[:200] if is_number(cell)])
    values = np.empty(len(cells))
    for at, cell in enumerate(cells):
        try:
            values[at] = float(plain_number(cell, decimal))
        except ValueError:
            if not is_missing(cell):
                raise RecordingError(f"a row holds {cell[:30]!r}, which is no number") from None
            values[at] = np.nan
    return values
