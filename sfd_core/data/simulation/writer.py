"""Simulated recordings as a data set folder: WAV files, labels.csv and dataset.toml."""

import csv
import json
import shutil
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sfd_core.data.cache import Progress
from sfd_core.data.recording import Recording
from sfd_core.data.setup import SETUP_FILE
from sfd_core.errors import DatasetError

type State = tuple[str, ...]
"""The faults of a unit; none if it is healthy."""


class Entry(NamedTuple):
    """A recording to be written: its name, its cells in the label sheet, and how to make it."""

    name: str
    cells: Mapping[str, object]
    simulate: Callable[[], Recording]


def require_known(asked: Collection[str], faults: Sequence[str]) -> None:
    if unknown := set(asked) - set(faults):
        raise DatasetError(f"Cannot simulate {min(unknown)!r}; the faults are {', '.join(faults)}.")


def require_sensible(units: int, compound_units: int, seed: int, seconds: float) -> None:
    if units < 1 or compound_units < 0 or seed < 0 or not 0.1 <= seconds <= 3600:
        raise DatasetError(
            "A simulated set needs at least 1 unit a state, 0.1 to 3,600 seconds a recording, "
            "and neither a negative number of compound units nor a negative seed."
        )


def list_units(
    faults: Sequence[str], compounds: Sequence[State], healthy: int, units: int, compound_units: int
) -> list[tuple[State, int, int]]:
    """Each unit's state, that state's code, and the unit's number among those in that state.

    Seed a unit with its code and number, so that a larger set holds the same signals and more.
    """
    counts: dict[State, int] = {(): healthy, **{(fault,): units for fault in faults}}
    return [
        (state, sum(2 ** faults.index(fault) for fault in state), number)
        for state, count in (counts | dict.fromkeys(compounds, compound_units)).items()
        for number in range(count)
    ]


def bearing_table(name: str, shaft: int | str, balls: int, diameter: float, pitch: float) -> str:
    """A bearing as dataset.toml lists it."""
    return (
        f'[[bearings]]\nname = "{name}"\nshaft = {json.dumps(shaft)}\nballs = {balls}\n'
        f"ball_diameter = {diameter}\npitch_diameter = {pitch}"
    )


def faults_table(parts: Mapping[str, str]) -> str:
    """Each fault and the part that it damages, as dataset.toml lists them."""
    return "[faults]" + "".join(f'\n{fault} = "{part}"' for fault, part in parts.items())


def write_folder(
    folder: str | Path, entries: Sequence[Entry], setup: str, progress: Progress | None = None
) -> Path:
    """Write the entries, with `setup` as dataset.toml. The folder appears only once it is whole."""
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DatasetError(f"{folder} exists and is not an empty folder; name a new one.")
    draft = folder.resolve().with_name(f".{uuid.uuid4().hex[:12]}.draft")
    try:
        _write_recordings(draft, entries, progress)
        (draft / SETUP_FILE).write_text(setup, encoding="utf-8")
        if folder.exists():  # it may be somebody's working directory, so it is kept
            for path in list(draft.iterdir()):
                shutil.move(path, folder)
        else:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def _write_recordings(folder: Path, entries: Sequence[Entry], progress: Progress | None) -> None:
    from scipy.io import wavfile

    (folder / "recordings").mkdir(parents=True)
    columns = dict.fromkeys(column for entry in entries for column in entry.cells)
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        sheet = csv.DictWriter(file, ["file", *columns])
        sheet.writeheader()
        for done, entry in enumerate(entries, start=1):
            recording, path = entry.simulate(), f"recordings/{entry.name}.wav"
            samples = recording.samples.T.astype(np.float32)
            wavfile.write(folder / path, round(recording.sample_rate), samples)
            sheet.writerow({"file": path, **entry.cells})
            if progress:
                progress("Simulating", done, len(entries))
