"""dataset.toml: what is known about a test bench and its files."""

import tomllib
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    TypeAdapter,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from sfd_core.data.decoding import read_text
from sfd_core.data.labels.names import parse_faults
from sfd_core.data.labels.pattern import compile_pattern
from sfd_core.data.machine_keys import NO_OTHER_KEYS, BearingEntry, Count, Limits, Name, Positive
from sfd_core.data.signal.units import KNOWN_UNITS, canonical_unit
from sfd_core.drivetrain.components import GearPair
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import DatasetError
from sfd_core.storage.codec import stored

SETUP_FILE = "dataset.toml"


def _distinct(items: tuple) -> tuple:
    if len(set(items)) < len(items):
        raise ValueError("an entry is repeated")
    return items


def _signal_unit(text: str) -> str:
    if text and not canonical_unit(text):
        raise ValueError("the unit is unknown")
    return canonical_unit(text)


def _extension(text: str) -> str:
    return f".{text}".lower().replace("*", "").replace("..", ".").rstrip(".")


def _pattern(text: str) -> str:
    compile_pattern(text)
    return text


_READING_KEYS = (
    *("sample_rate", "variable", "signal_unit", "tacho"),
    *("skip_rows", "time_column", "ignore_columns", "records", "extensions"),
)
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_Items = BeforeValidator(lambda value: tuple(value.items()) if isinstance(value, dict) else value)
_Distinct = AfterValidator(_distinct)


def _key(default: Any, expected: str) -> Any:
    """A key of the file, with what an error message says that it must be."""
    return Field(default, description=expected)


@stored("tacho")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Tacho:
    """The tachometer on the input shaft; its channel is a name, or a position counted from 1."""

    channel: Count | Name
    pulses_per_rev: Positive = 1


@stored("setup")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Setup:
    """The keys of dataset.toml, which docs/data.md describes."""

    sample_rate: Positive | None = _key(None, "a positive number of Hz, such as 12000")
    rpm: Positive | None = _key(None, "a positive number, such as 1200")
    channels: Annotated[tuple[Count | Name, ...], _OneOrMore, _Distinct] = _key(
        (), 'distinct names, or positions counted from 1, such as [1, 2] or ["input", "output"]'
    )
    gear_pairs: tuple[tuple[Count, Count], ...] = _key(
        (), "pairs of tooth counts, such as [[32, 96], [48, 80]]"
    )
    tacho: Tacho | None = _key(
        None,
        "a table of `channel` and `pulses_per_rev` alone (other keys go above the [tacho] line)",
    )
    variable: Annotated[tuple[Name, ...], _OneOrMore, _Distinct] = _key(
        (), 'a name or a list of names, such as "acc"'
    )
    signal_unit: Annotated[str, AfterValidator(_signal_unit)] = _key(
        "", f"one of {', '.join(KNOWN_UNITS)}"
    )
    simulated: StrictBool = _key(False, "true or false")
    bearings: Annotated[tuple[BearingEntry, ...], _OneOrMore] = _key(
        (),
        "[[bearings]] tables of `name`, `shaft`, and either `balls`, `ball_diameter`, "
        "`pitch_diameter` and `contact_angle`, or `bpfo`, `bpfi` and `bsf`",
    )
    faults: Annotated[tuple[tuple[Name, Name], ...], _Items] = _key(
        (), 'a table of labels and their parts, such as chip = "stage1.driving.tooth"'
    )
    limits: Limits | None = _key(
        None, "a table such as velocity_rms = {warning = 4.5, alarm = 7.1}; also `rms` and `peak`"
    )
    skip_rows: Annotated[int, Field(strict=True, ge=0, le=10**6)] = _key(
        0, "a number of lines, such as 12"
    )
    time_column: Count | Name | None = _key(None, 'a name or a position, such as "clock" or 1')
    ignore_columns: Annotated[tuple[Count | Name, ...], _OneOrMore] = _key(
        (), 'names, or positions counted from 1, such as ["temperature", 5]'
    )
    records: StrictBool | None = _key(None, "true or false")
    extensions: Annotated[tuple[Annotated[str, AfterValidator(_extension)], ...], _OneOrMore] = (
        _key((), 'a list such as [".dat"]')
    )
    file_pattern: Annotated[tuple[Annotated[str, AfterValidator(_pattern)], ...], _OneOrMore] = (
        _key((), 'a name with distinct fields, such as "{faults}_{rpm}", or a list of such names')
    )
    labels: Annotated[tuple[tuple[Name, str], ...], _Items] = _key(
        (), 'a table of codes and their labels, such as {h = "normal", b = "broken_tooth"}'
    )

    def __post_init__(self) -> None:
        if self.tacho and self.tacho.channel in self.channels:
            channel = self.tacho.channel
            raise ValueError(f"the tachometer's channel {channel!r} is also in `channels`")
        shafts, names = len(self.gear_pairs) + 1, set[str]()
        for entry in self.bearings:
            if entry.shaft > shafts:
                raise ValueError(
                    f"bearing {entry.name!r} is on shaft {entry.shaft}, but gear_pairs describes "
                    f"only {shafts}"
                )
            if entry.name.casefold() in names:
                raise ValueError(f"two bearings are named {entry.name!r}")
            names.add(entry.name.casefold())
        self.fault_parts()

    def for_reading(self, fallback: Setup | None = None) -> Setup:
        """Only the keys that bear on how a file is read; those not given are the fallback's."""
        blank = Setup()
        given = {k: v for k in _READING_KEYS if (v := getattr(self, k)) != getattr(blank, k)}
        return replace(fallback.for_reading() if fallback else blank, **given)

    @property
    def drivetrain(self) -> Drivetrain:
        stages = tuple(GearPair(*teeth) for teeth in self.gear_pairs)
        return Drivetrain(stages, tuple(entry.bearing for entry in self.bearings))

    def fault_parts(self) -> dict[str, str]:
        """[faults], with each label and part in its one spelling."""
        parts, found = {name.casefold(): name for name in self.drivetrain.parts}, {}
        for label, part in self.faults:
            if len(names := parse_faults(label)) != 1:
                raise ValueError(f"[faults]: {label!r} is not the name of one fault")
            if part.casefold() not in parts:
                known = ", ".join(parts.values())
                raise ValueError(f"[faults]: this machine has no part {part!r}, only {known}")
            found[names[0]] = parts[part.casefold()]
        return found


_SETUP = TypeAdapter(Setup)


def read_setup(folder: str | Path) -> Setup:
    """The folder's dataset.toml, or the defaults if it has none. The error names every bad key."""
    path = Path(folder) / SETUP_FILE
    if not path.is_file():
        return Setup()
    try:
        entries = tomllib.loads(read_text(path))
        return _SETUP.validate_python(entries)
    except ValidationError as error:
        # In the file's order, and once a key: a union of types fails once for each of them.
        order = {key: place for place, key in enumerate(entries)}
        errors = sorted(error.errors(), key=lambda e: order[str(e["loc"][0])] if e["loc"] else 0)
        mistakes = dict.fromkeys(_mistake(each, entries) for each in errors)
        raise DatasetError(f"{SETUP_FILE}: {'; '.join(mistakes)}") from None
    except (OSError, ValueError) as error:
        raise DatasetError(f"{SETUP_FILE} cannot be read: {error}") from error


def _mistake(error: Any, entries: dict[str, Any]) -> str:
    if not error["loc"] or (isinstance(error["input"], dict) and error["type"] == "value_error"):
        return str(error["ctx"]["error"])
    key, keys = error["loc"][0], [field.name for field in fields(Setup)]
    if key not in keys:
        return f"`{key}` is no key (the keys are {', '.join(keys)})"
    expected = Setup.__pydantic_fields__[key].description  # type: ignore[attr-defined]
    return f"`{key}` is {entries[key]!r}, but must be {expected}"
