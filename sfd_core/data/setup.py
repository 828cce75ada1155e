"""dataset.toml: what is known about a test bench and its files."""

import math
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sfd_core.data.decoding import read_text
from sfd_core.data.units import KNOWN_UNITS, canonical_unit
from sfd_core.errors import DatasetError

SETUP_FILE = "dataset.toml"


@dataclass(frozen=True)
class Tacho:
    """The tachometer on the input shaft; its channel is a name, or a position counted from 1."""

    channel: int | str
    pulses_per_rev: float = 1


@dataclass(frozen=True)
class Setup:
    """The keys of dataset.toml, which docs/data.md describes."""

    sample_rate: float | None = None
    rpm: float | None = None
    channels: tuple[int | str, ...] = ()
    gear_pairs: tuple[tuple[int, int], ...] = ()
    tacho: Tacho | None = None
    variable: tuple[str, ...] = ()
    signal_unit: str = ""
    simulated: bool = False


def read_setup(folder: str | Path) -> Setup:
    """The folder's dataset.toml, or the defaults if it has none. The error names every bad key."""
    path = Path(folder) / SETUP_FILE
    if not path.is_file():
        return Setup()
    try:
        entries = tomllib.loads(read_text(path))
    except (OSError, ValueError) as error:
        raise DatasetError(f"{SETUP_FILE} cannot be read: {error}") from error
    values, mistakes = {}, []
    for key, value in entries.items():
        if key not in _KEYS:
            mistakes.append(f"`{key}` is no key (the keys are {', '.join(_KEYS)})")
            continue
        convert, example = _KEYS[key]
        try:
            values[key] = convert(value)
        except (TypeError, ValueError):
            mistakes.append(f"`{key}` is {value!r}, but must be {example}")
    setup = Setup(**values)
    if setup.tacho and setup.tacho.channel in setup.channels:
        mistakes.append(f"the tachometer's channel {setup.tacho.channel!r} is also in `channels`")
    if mistakes:
        raise DatasetError(f"{SETUP_FILE}: {'; '.join(mistakes)}")
    return setup


def _checked(value: Any, valid: object) -> Any:
    if not valid:
        raise ValueError(value)
    return value


def _number(value: Any) -> float:
    return float(_checked(value, type(value) in (int, float) and 0 < value < math.inf))


def _count(value: Any) -> int:
    return _checked(value, type(value) is int and value > 0)


def _name(value: Any) -> str:
    return _checked(value, isinstance(value, str) and value.strip())


def _channel(value: Any) -> int | str:
    return _name(value) if isinstance(value, str) else _count(value)


def _distinct(convert: Callable[[Any], Any], value: Any) -> tuple:
    items = tuple(map(convert, value if isinstance(value, list) else [value]))
    return _checked(items, len(set(items)) == len(items))


def _tacho(table: Any) -> Tacho:
    given = Tacho(**table)
    return Tacho(_channel(given.channel), _number(given.pulses_per_rev))


def _unit(value: Any) -> str:
    unit = canonical_unit(_name(value))
    return _checked(unit, unit)


_KEYS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "sample_rate": (_number, "a positive number of Hz, such as 12000"),
    "rpm": (_number, "a positive number, such as 1200"),
    "channels": (
        lambda value: _distinct(_channel, value),
        'distinct names, or positions counted from 1, such as [1, 2] or ["input", "output"]',
    ),
    "gear_pairs": (
        lambda value: tuple((_count(driving), _count(driven)) for driving, driven in value),
        "pairs of tooth counts, such as [[32, 96], [48, 80]]",
    ),
    "tacho": (
        _tacho,
        "a table of `channel` and `pulses_per_rev` alone (other keys go above the [tacho] line)",
    ),
    "variable": (lambda value: _distinct(_name, value), 'a name or a list of names, such as "acc"'),
    "signal_unit": (_unit, f"one of {', '.join(KNOWN_UNITS)}"),
    "simulated": (lambda value: _checked(value, type(value) is bool), "true or false"),
}
