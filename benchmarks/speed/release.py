"""This checkout beside the last release, which is exported from git and run in the same way."""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from benchmarks.peers import ROOT
from benchmarks.speed.machines import rig
from benchmarks.speed.timing import Row, at_most, faster
from benchmarks.speed.workbench import Finished, Workbench, execute
from sfd_core.data.simulation.final_drive import RPM, SAMPLE_RATE, simulate_recording

RELEASE = "f544fff"
_SFD = ("-m", "sfd_pipeline.cli")
_TRAIN = "import sys, sfd_core; sfd_core.train(sys.argv[1])[0].save(sys.argv[2])"


def run(bench: Workbench) -> Iterator[Row]:
    machine, small = rig(bench), bench.simulated(6)

    def seconds(python: Callable[..., Finished], folder: Path) -> float:
        return python(*_SFD, "run", folder, "--json", "--home", bench.scratch()).seconds

    # The small set compiles the code and the kernels. Then the two take turns.
    folders = small, *[machine.folder] * 3
    times = [[seconds(python, folder) for python in _pythons(bench)] for folder in folders]
    ours, theirs = np.min(times[1:], axis=0)
    count = len(list(machine.folder.rglob("*.wav")))
    yield at_most(f"`sfd run` on {count} recordings of {machine.name}: {RELEASE}", ours, theirs, 1)


def long_recording(bench: Workbench) -> Iterator[Row]:
    rate, seconds, file = 51_200, bench.units(600), bench.scratch() / "long.wav"
    upsample = partial(resample_poly, up=rate, down=SAMPLE_RATE, axis=1)
    folder = bench.custom({"normal": (), "crack": ("crack",)}, upsample, rate)
    samples = simulate_recording(["crack"], np.random.default_rng(1), seconds=seconds).samples
    soundfile.write(file, upsample(samples).T, rate, "FLOAT")

    def diagnose(python: Callable[..., Finished]) -> list[Finished]:
        python("-c", _TRAIN, folder, model := bench.scratch() / "model.sfd")
        return [python(*_SFD, "diagnose", file, "--model", model, "--rpm", RPM) for _ in range(2)]

    runs = [diagnose(python) for python in _pythons(bench)]
    ours, theirs = (min(map(attrgetter("seconds"), each)) for each in runs)
    yield faster(
        f"`sfd diagnose`, {seconds} s × 2 channels at 51.2 kHz: {RELEASE}", ours, theirs, 2
    )
    ours, theirs = (max(map(attrgetter("gigabytes"), each)) for each in runs)
    yield Row(
        "its peak memory", f"{ours:.2f} GB against {theirs:.2f} GB", "", "≤ 0.6 GB", ours <= 0.6
    )


@cache
def _pythons(bench: Workbench) -> list[Callable[..., Finished]]:
    """What runs Python with this checkout's packages, and with the release's."""
    archive, exported = bench.scratch() / "release.zip", bench.scratch()
    execute("git", "-C", ROOT, "archive", "--output", archive, RELEASE)
    shutil.unpack_archive(archive, exported)
    # Without -P, the packages in the current folder would come first.
    return [partial(execute, sys.executable, "-P", PYTHONPATH=str(at)) for at in (ROOT, exported)]
