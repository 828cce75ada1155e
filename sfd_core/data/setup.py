"""dataset.toml: what is known about a test bench and its files."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from sfd_core.data.decoding import read_text
from sfd_core.data.signal.units import KNOWN_UNITS, canonical_unit
from sfd_core.drivetrain.components import GearPair
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import DatasetError
from sfd_core.storage.codec import stored

SETUP_FILE = "dataset.toml"
_NO_OTHER_KEYS = ConfigDict(extra="forbid")


def _distinct(items: tuple) -> tuple:
    if len(set(items)) < len(items):
        raise ValueError("an entry is repeated")
    return items


def _signal_unit(text: str) -> str:
    if text and not canonical_unit(text):
        raise ValueError("the unit is unknown")
    return canonical_unit(text)


_Positive = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
_Count = Annotated[int, Field(strict=True, gt=0)]
_Name = Annotated[str, StringConstraints(strict=True, strip_whitespace=True, min_length=1)]
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_Distinct = AfterValidator(_distinct)


def _key(default: Any, expected: str) -> Any:
    """A key of the file, with what an error message says that it must be."""
    return Field(default, description=expected)


@stored("tacho")
@dataclass(frozen=True, config=_NO_OTHER_KEYS)
class Tacho:
    """The tachometer on the input shaft; its channel is a name, or a position counted from 1."""

    channel: _Count | _Name
    pulses_per_rev: _Positive = 1


@stored("setup")
@dataclass(frozen=True, config=_NO_OTHER_KEYS)
class Setup:
    """The keys of dataset.toml, which docs/data.md describes."""

    sample_rate: _Positive | None = _key(None, "a positive number of Hz, such as 12000")
    rpm: _Positive | None = _key(None, "a positive number, such as 1200")
    channels: Annotated[tuple[_Count | _Name, ...], _OneOrMore, _Distinct] = _key(
        (), 'distinct names, or positions counted from 1, such as [1, 2] or ["input", "output"]'
    )
    gear_pairs: tuple[tuple[_Count, _Count], ...] = _key(
        (), "pairs of tooth counts, such as [[32, 96], [48, 80]]"
    )
    tacho: Tacho | None = _key(
        None,
        "a table of `channel` and `pulses_per_rev` alone (other keys go above the [tacho] line)",
    )
    variable: Annotated[tuple[_Name, ...], _OneOrMore, _Distinct] = _key(
        (), 'a name or a list of names, such as "acc"'
    )
    signal_unit: Annotated[str, AfterValidator(_signal_unit)] = _key(
        "", f"one of {', '.join(KNOWN_UNITS)}"
    )
    simulated: StrictBool = _key(False, "true or false")

    def __post_init__(self) -> None:
        if self.tacho and self.tacho.channel in self.channels:
            channel = self.tacho.channel
            raise ValueError(f"the tachometer's channel {channel!r} is also in `channels`")

    @property
    def drivetrain(self) -> Drivetrain:
        return Drivetrain(tuple(GearPair(*teeth) for teeth in self.gear_pairs))


def read_setup(folder: str | Path) -> Setup:
    """The folder's dataset.toml, or the defaults if it has none. The error names every bad key."""
    path = Path(folder) / SETUP_FILE
    if not path.is_file():
        return Setup()
    try:
        entries = tomllib.loads(read_text(path))
        return TypeAdapter(Setup).validate_python(entries)
    except ValidationError as error:
        # In the file's order, and once a key: a union of types fails once for each of them.
        order = {key: place for place, key in enumerate(entries)}
        errors = sorted(error.errors(), key=lambda e: order[str(e["loc"][0])] if e["loc"] else 0)
        mistakes = dict.fromkeys(_mistake(each, entries) for each in errors)
        raise DatasetError(f"{SETUP_FILE}: {'; '.join(mistakes)}") from None
    except (OSError, ValueError) as error:
        raise DatasetError(f"{SETUP_FILE} cannot be read: {error}") from error


def _mistake(error: Any, entries: dict[str, Any]) -> str:
    if not error["loc"]:  # the keys contradict each other
        return str(error["ctx"]["error"])
    key, keys = error["loc"][0], [field.name for field in fields(Setup)]
    if key not in keys:
        return f"`{key}` is no key (the keys are {', '.join(keys)})"
    expected = Setup.__pydantic_fields__[key].description  # type: ignore[attr-defined]
    return f"`{key}` is {entries[key]!r}, but must be {expected}"
