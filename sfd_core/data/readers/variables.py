"""Finding the signal, and its rate, among the named parts of a file."""

import json
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from sfd_core.data.readers.clock import stored_rates
from sfd_core.data.readers.columns import Column, assemble
from sfd_core.data.readers.contents import Contents, check_size
from sfd_core.data.recording import channels_first
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_SIGNAL_LENGTH = 64  # beside an array this long, shorter ones are settings


def named(names: Collection[str], pattern: str, path: Path) -> list[str]:
    """The names that an entry of `variable` fits: `*` is any text and `{stem}` the file's name."""
    pattern = pattern.replace("{stem}", path.stem)
    if pattern in names:
        return [pattern]
    return [name for name in names if fnmatchcase(name, pattern.replace("[", "[[]"))]


def choose(names: Collection[str], setup: Setup, path: Path, what: str) -> list[str]:
    """The one candidate, or those that dataset.toml's `variable` settles on."""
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
    example = json.dumps(candidates[0], ensure_ascii=False)
    listed = ", ".join(candidates[:20]) + ", …" * (len(candidates) > 20)
    raise RecordingError(
        f"{problem}: {listed}; name the signal in dataset.toml, as in "
        f"`variable = {example}`, or list one for each channel"
    )


def from_variables(variables: Mapping[str, np.ndarray], setup: Setup, path: Path) -> Contents:
    """The signal among a file's variables, which are named like `run.acc`."""
    arrays = {n: v for n, v in variables.items() if v.size > 1 and v.dtype.kind in "iufc"}
    vectors = {
        name: Column.headed(values.ravel(), _leaf(name))
        for name, values in arrays.items()
        if values.size == max(values.shape) and values.dtype.kind != "c"
    }
    axes = {name: c for name, c in vectors.items() if c.is_time or c.is_frequency}
    signals = {name: values for name, values in arrays.items() if name not in axes}
    long = [name for name, values in signals.items() if values.size >= _SIGNAL_LENGTH]
    chosen = choose(signals if setup.variable else long or signals, setup, path, "variable")

    columns = []
    for name, title in zip(chosen, setup.variable or [""], strict=True):
        matrix = channels_first(signals[name])
        check_size(*matrix.shape)
        # The title is the same in every file, where the variable's own name may not be.
        title, unit = title if len(matrix) == 1 else "", Column.headed(matrix[0], _leaf(name)).unit
        columns += [Column(channel, title, unit) for channel in matrix]
    fitting = [name for name, axis in axes.items() if len(axis.values) == len(columns[0].values)]
    scalars = {name: values.item() for name, values in variables.items() if values.size == 1}
    stating = [name for name in scalars if stored_rates([(_leaf(name), scalars[name])])]
    rates = stored_rates((_leaf(name), scalars[name]) for name in _nearest(stating, chosen[0]))
    beside = [axes[name] for name in _nearest(fitting, chosen[0])]
    beside = [axis for axis in beside if axis.is_time] or beside
    contents = assemble(beside + columns, setup, rates)
    stated = [value for name, value in scalars.items() if _leaf(name).lower() in ("unit", "units")]
    unit = str(stated[0]) if len(stated) == 1 else ""
    return contents._replace(units=tuple(own or unit for own in contents.units))


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _nearest(names: list[str], signal: str) -> list[str]:
    """Those in the signal's own struct, if there are any."""
    return [n for n in names if n.rpartition(".")[0] == signal.rpartition(".")[0]] or names
