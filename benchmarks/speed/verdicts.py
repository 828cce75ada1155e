"""A warm verdict beside MiniRocket, and how time grows with the bearings and the history."""

import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.peers import run_peer
from benchmarks.speed.library import RIVALS
from benchmarks.speed.machines import Machine, describe, drivetrain, rig
from benchmarks.speed.timing import Row, at_most, faster, once
from benchmarks.speed.workbench import SFD, Workbench, execute
from sfd_core.data.dataset.sources import find_recordings
from sfd_pipeline.judging import judge_file
from sfd_pipeline.store.home import Home
from sfd_pipeline.store.record import Record

_ROUNDS = 40
_WATCHED_UNITS = 10  # so that none has more verdicts than a trend reads


def warm(bench: Workbench) -> Iterator[Row]:
    for machine, target in (rig(bench), 8), (drivetrain(bench), 5):
        prepared = [machine.model.prepare(each) for each in machine.recordings]
        vibration = np.array([each.vibration for each in prepared], np.float32)
        rocket = run_peer(RIVALS, "minirocket", recordings=vibration)["seconds"]
        size = "{} × {:,} samples".format(*vibration.shape[1:])
        work = f"warm verdict on {size} of {machine.name}: MiniRocket's transform"
        yield faster(work, _verdict_seconds(machine), median(rocket), target)


def many_bearings(bench: Workbench) -> Iterator[Row]:
    few = drivetrain(bench)
    many = replace(few, folder=shutil.copytree(few.folder, bench.scratch() / "many"))
    count = len(few.model.extractor.drivetrain.bearings)
    for n in range(9 * count):
        place = f'[[bearings]]\nname = "further{n}"\nshaft = {n % 3 + 1}\n'
        size = f"balls = {7 + n % 7}\nball_diameter = {7 + n / 10}\npitch_diameter = 45\n"
        describe(many.folder, place + size)
    counts = f"{len(many.model.extractor.drivetrain.bearings)} against {count} bearings"
    work = f"warm verdict with {counts}, on {few.name}"
    yield at_most(work, _verdict_seconds(many), _verdict_seconds(few), 12)


def history(bench: Workbench) -> Iterator[Row]:
    machine, model, count = drivetrain(bench), bench.scratch() / "model.sfd", bench.units(10_000)
    machine.model.save(model)
    homes = {rows: _home_with_history(bench, machine, rows) for rows in (count, 10 * count)}

    def seconds(command: tuple[object, ...], rows: int) -> float:
        finished = execute(*SFD, *command, "--json", "--home", homes[rows])
        if (shown := finished.output.count('"on-record-')) < rows:
            raise RuntimeError(f"`sfd {command[0]}` shows {shown} of {rows} verdicts")
        return finished.seconds

    for command in ("history",), ("trend", machine.folder, "--model", model):
        small = min(seconds(command, count) for _ in range(2))
        work = f"`sfd {command[0]} --json` on {10 * count:,} against {count:,} verdicts"
        yield at_most(work, seconds(command, 10 * count), small, 12)


def _verdict_seconds(machine: Machine) -> float:
    """The median over its recordings."""
    calls = [partial(machine.model.diagnose, each) for each in machine.recordings]
    for call in calls:
        if call().verdict == "invalid":  # which would be quick
            raise RuntimeError(call().reason)
    # In turns, and for about as long as the peer takes, so that a busy moment spoils neither.
    rounds = [[once(call) for call in calls] for _ in range(_ROUNDS)]
    return float(np.median(np.min(rounds, axis=0)))


def _home_with_history(bench: Workbench, machine: Machine, rows: int) -> Path:
    """Real verdicts, repeated as if they were hourly ones on a few units."""
    sources, now = find_recordings([machine.folder])[:20], datetime.now(UTC)
    entries = [judge_file(machine.model, each).entry("", "serve") for each in sources]
    home = bench.scratch()
    store = Home(home).dataset(machine.folder)
    record = Record(store.path)
    record.add(
        replace(
            entries[n % len(entries)],
            file=f"on-record-{n}.wav",
            sha256=hashlib.sha256(b"%d" % n).hexdigest(),
            unit=f"GB-{n % _WATCHED_UNITS}",
            time=now - timedelta(hours=(rows - n) / _WATCHED_UNITS),
        )
        for n in range(rows)
    )
    return home
