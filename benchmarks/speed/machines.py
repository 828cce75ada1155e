"""The rig and the drivetrain: those of ../shared, or else the project's own simulations."""

import shutil
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pandas as pd

from benchmarks.accuracy import data, yardstick
from benchmarks.speed.workbench import Workbench
from sfd_core import Diagnoser, Recording, train
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.simulation import demo

_TIMED = 12  # recordings
_STAND_IN = "the project's own {} (../shared is absent)"


@dataclass(frozen=True)
class Machine:
    name: str
    folder: Path

    @cached_property
    def model(self) -> Diagnoser:
        return train(self.folder)[0]

    @cached_property
    def recordings(self) -> list[Recording]:
        """Some of each state, in memory."""
        dataset = Dataset.open(self.folder)
        rows = dataset.table.sort_values("faults", kind="stable")
        return [dataset.read(rows.iloc[at * len(rows) // _TIMED]) for at in range(_TIMED)]


@cache
def rig(bench: Workbench) -> Machine:
    """One gear pair, with 50 recordings in each of seven states."""
    if not data.SHARED.exists():
        return Machine(_STAND_IN.format("final drive"), bench.simulated(bench.units(50)))
    return Machine("the independent rig", _copy(data.rig(0) / "train", bench, bench.units(50)))


@cache
def drivetrain(bench: Workbench) -> Machine:
    """Two stages and three bearings, all of them described in its dataset.toml."""
    if not data.SHARED.exists():
        folder = demo.write_dataset(bench.scratch(), units=bench.units(20), seconds=2)
        return Machine(_STAND_IN.format("gearbox"), folder)
    source = yardstick.tool().drivetrain(0).folder
    folder = _copy(source, bench, bench.units(30))
    describe(folder, (source / "parts.toml").read_text(encoding="utf-8"))
    return Machine("the independent drivetrain", folder)


def describe(folder: Path, tables: str) -> None:
    """Add to the data set's dataset.toml."""
    with (folder / "dataset.toml").open("a", encoding="utf-8") as file:
        file.write(f"\n{tables}")


def _copy(source: Path, bench: Workbench, each: int) -> Path:
    """With at most that many recordings of each state."""
    folder = bench.scratch()
    rows = pd.read_csv(source / "labels.csv", dtype=str).groupby("faults").head(each)
    rows.to_csv(folder / "labels.csv", index=False)
    for name in ("dataset.toml", *rows["file"]):
        shutil.copy(source / name, folder / name)
    return folder
