"""The demo data set: simulated two-stage gearboxes, and one more that is watched for weeks."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from sfd_core.data.cache import Progress
from sfd_core.data.labels.names import NORMAL, join_faults
from sfd_core.data.simulation.gearbox import BEARINGS, FAULTS, GEAR_PAIRS, RPM, simulate_recording
from sfd_core.data.simulation.writer import (
    Entry,
    bearing_table,
    faults_table,
    list_units,
    require_sensible,
    write_folder,
)

COMPOUNDS = (
    ("chip", "outer_race"),
    ("crack", "wear"),
    ("inner_race", "runout"),
    ("inner_race", "outer_race"),
    ("chip", "crack", "unbalance"),
)
SPEEDS = (1200, 1500, 1800)
LOADS = (60, 100)  # per cent of the rated torque

_HEALTHY_PER_FAULT = 3  # a bench sees far more good units than units with any one fault
_FIRST_WEEK = date(2025, 1, 6)
_SPALL_BY_WEEK = (0, 0, 0, 0, 0.1, 0.15, 0.25, 0.4, 0.6, 1.0, 1.6, 2.5)


def setup_text(pulses_per_rev: int = 0) -> str:
    """The gearbox's dataset.toml, for recordings with such a tachometer or with none."""
    pairs = [list(pair) for pair in GEAR_PAIRS]
    tables = [f'simulated = true\nsignal_unit = "g"\ngear_pairs = {pairs}']
    for shaft, (name, bearing) in enumerate(BEARINGS.items(), start=1):
        tables.append(bearing_table(name, shaft, *bearing))
    tables.append(faults_table(FAULTS))
    if pulses_per_rev:
        tables.append(f"[tacho]\nchannel = 3\npulses_per_rev = {pulses_per_rev}")
    return "\n\n".join(tables) + "\n"


def write_dataset(
    folder: str | Path,
    *,
    units: int = 10,
    compound_units: int = 6,
    seed: int = 0,
    seconds: float = 1.0,
    progress: Progress | None = None,
) -> Path:
    """Write `units` gearboxes for each fault and `compound_units` for each compound.

    There are three times `units` healthy ones, and one with a history. The compounds are pinned to
    the test set, so a model must name them from single faults.
    """
    require_sensible(units, compound_units, seed, seconds)
    entries, healthy = [], _HEALTHY_PER_FAULT * units
    for faults, code, number in list_units(list(FAULTS), COMPOUNDS, healthy, units, compound_units):
        rpm, load = SPEEDS[number % len(SPEEDS)], LOADS[number % len(LOADS)]
        rng, unit = np.random.default_rng([seed, code, number]), f"G{seed}-{code:03d}-{number:04d}"
        cells = {"faults": join_faults(faults), "unit": unit, "rpm": rpm, "load": load}
        cells["split"] = "test" if faults in COMPOUNDS else ""
        simulate = partial(simulate_recording, faults, rng, seconds=seconds, rpm=rpm, load=load)
        entries.append(Entry(unit, cells, simulate))
    return write_folder(folder, [*entries, *_history(seed, seconds)], setup_text(), progress)


def _history(seed: int, seconds: float) -> Iterator[Entry]:
    """One unit, week by week. Its labels end when a spall begins to grow in its input bearing."""
    unit = f"G{seed}-watched"
    for week, spall in enumerate(_SPALL_BY_WEEK):
        day = _FIRST_WEEK + timedelta(weeks=week)
        cells = {"faults": "" if spall else NORMAL, "unit": unit, "rpm": RPM, "load": 100}
        rng = np.random.default_rng([seed, 2 ** len(FAULTS), week])  # no state has this code
        severities = {"outer_race": spall}
        simulate = partial(
            simulate_recording, severities, rng, seconds=seconds, severities=severities, unit=seed
        )
        yield Entry(f"{unit}-{day}", cells | {"time": f"{day} 08:00"}, simulate)
