"""Finding the signal, and its rate, among the named parts of a file."""

import json
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

import numpy as np

from sfd_core.data.dates import parse_time
from sfd_core.data.readers.assembly import assemble
from sfd_core.data.readers.clock import counts
from sfd_core.data.readers.column import BESIDE, Column
from sfd_core.data.readers.contents import Contents, check_size
from sfd_core.data.readers.stated import axis_unit, is_among, named_rates
from sfd_core.data.recording import channels_first
from sfd_core.data.setup import Setup
from sfd_core.data.signal.units import canonical_unit, scaled_unit
from sfd_core.errors import RecordingError

_SIGNAL_LENGTH = 64  # beside an array this long, shorter ones are settings
_START = re.compile(r"(?i)(start_?)?(date|time|date_?time|timestamp)")


def named(names: Collection[str], pattern: str, path: Path) -> list[str]:
    """The names that an entry of `variable` fits: `*` is any text and `{stem}` the file's name."""
    pattern = pattern.replace("{stem}", path.stem)
    if pattern in names:
        return [pattern]
    return [name for name in names if fnmatchcase(name, pattern.replace("[", "[[]"))]


def choose(names: Mapping[str, int], setup: Setup, path: Path, what: str) -> list[str]:
    """The one candidate, or those that dataset.toml's `variable` settles on.

    `names` gives each candidate's size, since the advice names the largest.
    """
    fits = [named(names, pattern, path) for pattern in setup.variable] or [list(names)]
    if all(len(found) == 1 for found in fits):
        return [found[0] for found in fits]
    if not names:
        raise RecordingError("it holds no signal: there is no array of numbers in it")
    candidates = next(found for found in fits if len(found) != 1)
    problem = f"it holds several {what}s"
    if not candidates:
        missing = setup.variable[fits.index([])]
        candidates, problem = list(names), f"it holds no {what} {missing!r}, only these"
    example = json.dumps(_example(candidates, names, path), ensure_ascii=False)
    listed = ", ".join(candidates[:20]) + ", …" * (len(candidates) > 20)
    raise RecordingError(
        f"{problem}: {listed}; name the signal in dataset.toml, as in "
        f"`variable = {example}`, or list one for each channel"
    )


def _example(candidates: list[str], sizes: Mapping[str, int], path: Path) -> str:
    """A `variable` for the likeliest candidate that also fits the data set's other files."""
    stem = rf"(?<![^\W\d_]){re.escape(path.stem)}(?![^\W_])"
    name = max(candidates, key=lambda name: (bool(re.search(stem, name)), sizes[name]))
    patterns = (
        re.sub(f"^{stem}", "{stem}", name),
        re.sub(r"^[^.]*\d\d(_\d+| [AP]M)?(?=[-_. {])", "*", name),  # a run's number or date
        re.sub(f"^.*{stem}", "*{stem}", name),
    )
    return next((p for p in patterns if p != name and named(sizes, p, path) == [name]), name)


def from_variables(variables: Mapping[str, np.ndarray], setup: Setup, path: Path) -> Contents:
    """The signal among a file's variables, which are named like `run.acc`."""
    variables = {n: v for n, v in variables.items() if not is_among(n, setup.ignore_columns)}
    arrays = {n: v for n, v in variables.items() if v.size > 1 and v.dtype.kind in "iufcmM"}
    vectors = {
        name: Column.headed(values.ravel(), _leaf(name))
        for name, values in arrays.items()
        if values.size == max(values.shape) and values.dtype.kind != "c"
    }
    axes = {
        name: column._replace(name="time") if is_among(name, [setup.time_column]) else column
        for name, column in vectors.items()
        if column.is_time or column.is_frequency or (len(arrays) > 1 and counts(column.values))
    }
    sizes = {name: values.size for name, values in arrays.items() if name not in axes}
    long = {name: size for name, size in sizes.items() if size >= _SIGNAL_LENGTH}
    chosen = choose(sizes if setup.variable else long or sizes, setup, path, "variable")

    scalars = {name: values.item() for name, values in variables.items() if values.size == 1}
    columns = []
    for name, title in zip(chosen, setup.variable or [""], strict=True):
        matrix = channels_first(arrays[name])
        if not setup.records:
            check_size(*matrix.shape)
        unit = Column.headed(matrix[0], _leaf(name)).unit or _unit(name, scalars)
        # The title is the same in every file, where the variable's own name may not be.
        columns += [Column(channel, title if len(matrix) == 1 else "", unit) for channel in matrix]
    fitting = [name for name, axis in axes.items() if len(axis.values) == len(columns[0].values)]
    beside = [axes[name] for name in _nearest(fitting, chosen[0])]
    beside = [axis for axis in beside if axis.is_time] or beside

    texts = {name: value for name, value in scalars.items() if isinstance(value, str)}
    own = [(name, value) for name, value in texts.items() if _is_about(name, chosen[0], long)]
    time_unit = axis_unit((tail, value) for name, value in own for tail in _tails(name))
    stating = [name for name in scalars if named_rates([(_leaf(name), scalars[name])])]
    rates = named_rates(((_leaf(n), scalars[n]) for n in _nearest(stating, chosen[0])), time_unit)
    beside = [axis._replace(unit=axis.unit or time_unit, place=BESIDE) for axis in beside]
    columns = [column._replace(place=place) for place, column in enumerate(columns, 1)]
    contents = assemble(beside + columns, setup, named=rates)
    stamps = (parse_time(str(value)) for name, value in own if _START.fullmatch(_leaf(name)))
    return contents._replace(time=contents.time or next(filter(None, stamps), None))


def _unit(signal: str, scalars: Mapping[str, object]) -> str:
    """The unit that stands beside a signal."""
    parent = signal.removesuffix(_leaf(signal))
    if label := canonical_unit(str(scalars.get(f"{parent}quantity.label"))):
        # Simcenter Testlab saves SI values, with the factor that leads to the unit on display.
        factor = scalars.get(f"{parent}quantity.unit_transformation.factor", 1)
        return scaled_unit(label, factor) if isinstance(factor, float | int) else ""
    names = _nearest([name for name in scalars if _leaf(name).lower() in ("unit", "units")], signal)
    return str(scalars[names[0]]) if len(names) == 1 else ""


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _tails(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[at:]) for at in range(len(parts))]


def _shared(name: str, other: str) -> int:
    """How many structs, from the outermost on, hold both."""
    pairs = zip(name.split(".")[:-1], other.split(".")[:-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _is_about(name: str, signal: str, signals: Collection[str]) -> bool:
    """Whether no other signal lies closer to a variable than this one."""
    return _shared(name, signal) >= max((_shared(name, s) for s in signals), default=0)


def _nearest(names: list[str], signal: str) -> list[str]:
    """Those that share the most structs with the signal."""
    most = max((_shared(name, signal) for name in names), default=0)
    return [name for name in names if _shared(name, signal) == most]
