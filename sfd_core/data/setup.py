"""dataset.toml: what is known about a test bench and its files."""

import tomllib
from dataclasses import replace
from functools import cached_property
from itertools import combinations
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
from sfd_core.data.limits import OVERALL, Limit, Limits
from sfd_core.data.machine_keys import (
    NO_OTHER_KEYS,
    BearingEntry,
    Count,
    Name,
    OrderEntry,
    Positive,
    StageEntry,
    Tacho,
    Teeth,
)
from sfd_core.data.machine_keys import key as _key
from sfd_core.data.signal.units import KNOWN_UNITS, canonical_unit
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.stages import Gears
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


def _flat(limits: dict[str, Any]) -> dict[str, Any]:
    """Without quotes, TOML reads the key stage1.mesh as a table within a table."""
    nested = {k for k, v in limits.items() if isinstance(v, dict) and v.keys() == {"mesh"}}
    return dict((f"{k}.mesh", v["mesh"]) if k in nested else (k, v) for k, v in limits.items())


def _limits(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    return Limits.of(TypeAdapter(dict[str, Limit]).validate_python(_flat(table)))


_READING_KEYS = (
    *("sample_rate", "variable", "signal_unit", "tacho"),
    *("skip_rows", "time_column", "ignore_columns", "records", "extensions"),
)
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_Items = BeforeValidator(lambda value: tuple(value.items()) if isinstance(value, dict) else value)
_Distinct = AfterValidator(_distinct)


@stored("setup")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Setup:
    """The keys of dataset.toml, which docs/data.md describes."""

    sample_rate: Positive | None = _key(None, "a positive number of Hz, such as 12000")
    rpm: Positive | None = _key(None, "a positive number, such as 1200")
    channels: Annotated[tuple[Count | Name, ...], _OneOrMore, _Distinct] = _key(
        (), 'distinct names, or positions counted from 1, such as [1, 2] or ["input", "output"]'
    )
    gear_pairs: tuple[tuple[Teeth, Teeth], ...] = _key(
        (), "pairs of tooth counts, such as [[32, 96], [48, 80]]"
    )
    tacho: Tacho | None = _key(None, "a [tacho] table")
    variable: Annotated[tuple[Name, ...], _OneOrMore, _Distinct] = _key(
        (), 'a name or a list of names, such as "acc"'
    )
    signal_unit: Annotated[str, AfterValidator(_signal_unit)] = _key(
        "", f"one of {', '.join(KNOWN_UNITS)}"
    )
    simulated: StrictBool = _key(False, "true or false")
    bearings: Annotated[tuple[BearingEntry, ...], _OneOrMore] = _key((), "[[bearings]] tables")
    faults: Annotated[tuple[tuple[Name, Name], ...], _Items] = _key(
        (), 'a table of labels and their parts, such as chip = "stage1.driving.tooth"'
    )
    limits: Annotated[Limits | None, BeforeValidator(_limits)] = _key(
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
    stages: Annotated[tuple[StageEntry, ...], _OneOrMore] = _key((), "[[stages]] tables")
    orders: Annotated[tuple[OrderEntry, ...], _OneOrMore] = _key((), "[[orders]] tables")

    def __post_init__(self) -> None:
        if self.tacho and self.tacho.channel in self.channels:
            channel = self.tacho.channel
            raise ValueError(f"the tachometer's channel {channel!r} is also in `channels`")
        if self.gear_pairs and self.stages:
            raise ValueError("`gear_pairs` is the short form of [[stages]]: give only one of them")
        self._require_shafts()
        self._require_names()
        self.fault_parts()

    def _require_shafts(self) -> None:
        for number, stage in enumerate(self.drivetrain.stages, 1):
            if stage.source > number:
                raise ValueError(
                    f"stage {number} is driven `from` shaft {stage.source}, but the stages before "
                    f"it end with shaft {number}"
                )
        placed = [("the tachometer", self.tacho.shaft)] if self.tacho else []
        placed += [(f"bearing {each.name!r}", each.shaft) for each in self.bearings]
        placed += [(f"order {each.name!r}", each.shaft or 1) for each in self.orders]
        for what, shaft in placed:
            if shaft not in (shafts := self.drivetrain.shafts):
                known = ", ".join(map(repr, shafts))
                raise ValueError(f"{what} is on `shaft` {shaft!r}, but there is only {known}")

    def _require_names(self) -> None:
        named = [("bearings", each.name) for each in self.bearings]
        named += [("orders", each.name) for each in self.orders]
        for (kind, name), (other_kind, other) in combinations(named, 2):
            if kind == other_kind and name.casefold() == other.casefold():
                raise ValueError(f"two {kind} are named {name!r}")
        if taken := OVERALL.keys() & self.drivetrain.limitable:
            raise ValueError(f"an order cannot be named {min(taken)!r}, which is an overall level")
        if len(self.drivetrain.limitable) < len(self.drivetrain.of_damage("level", "wear")):
            raise ValueError("an order cannot be named like a mesh")
        known = [*OVERALL, *self.drivetrain.limitable]
        for name, _ in self.limits.orders if self.limits else ():
            if name.casefold() not in self.drivetrain.limitable:
                raise ValueError(f"[limits]: `{name}` is no key (the keys are {', '.join(known)})")

    def for_reading(self, fallback: Setup | None = None) -> Setup:
        """Only the keys that bear on how a file is read; those not given are the fallback's."""
        blank = Setup()
        given = {k: v for k in _READING_KEYS if (v := getattr(self, k)) != getattr(blank, k)}
        if self.tacho:
            given["tacho"] = replace(self.tacho, shaft=1)
        return replace(fallback.for_reading() if fallback else blank, **given)

    @cached_property
    def drivetrain(self) -> Drivetrain:
        """Which sensor is nearest to a bearing is left to `SignalSpec`, which knows the files."""
        return Drivetrain(
            (*(Gears(*teeth) for teeth in self.gear_pairs), *(each.stage for each in self.stages)),
            tuple(each.bearing for each in self.bearings),
            tuple(each.named for each in self.orders),
        )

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


_TABLES: dict[str, Any] = {
    "stages": StageEntry,
    "bearings": BearingEntry,
    "orders": OrderEntry,
    "tacho": Tacho,
    "limits": Limit,
}


def _mistake(error: Any, entries: dict[str, Any]) -> str:
    """It names the table and the key, and says what the key must be."""
    path, cls, table, where = error["loc"], Setup, entries, ""
    if path and path[0] in _TABLES and (found := _table_at(path, entries)):
        cls, (table, where, path) = _TABLES[path[0]], found
    if not isinstance(table, dict):
        return f"{where}it is {table!r}, but must be a table such as {{alarm = 7.1}}"
    if not path:
        return where + str(error["ctx"]["error"])
    keys = {field.alias or name: field for name, field in cls.__pydantic_fields__.items()}  # type: ignore[attr-defined]
    if (key := path[0]) not in keys:
        if key in Setup.__annotations__:
            return f"{where}`{key}` belongs above the first table"
        return f"{where}`{key}` is no key (the keys are {', '.join(keys)})"
    found_there = f"is {table[key]!r}" if key in table else "is missing"
    return f"{where}`{key}` {found_there}, but must be {keys[key].description}"


def _table_at(path: tuple, entries: dict[str, Any]) -> tuple[dict[str, Any], str, tuple] | None:
    """The table that an error's path leads into, how to name it, and the rest of the path."""
    key, table = path[0], entries[path[0]]
    if key == "tacho":
        where, rest = "[tacho]", path[1:]
    elif len(path) < 2:
        return None
    elif key == "limits":
        table, where, rest = _flat(table)[path[1]], f"[limits] {path[1]}", path[2:]
    else:
        table, rest = table[path[1]] if isinstance(table, list) else table, path[2:]
        name = table.get("name") if isinstance(table, dict) else None
        where = f"{key.removesuffix('s')} {repr(name) if name else path[1] + 1}"
    return (table, f"{where}: ", rest) if isinstance(table, dict) or key == "limits" else None
