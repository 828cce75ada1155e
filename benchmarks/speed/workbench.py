"""What the product's benchmarks share: a scratch folder, simulated data, and the `sfd` command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soundfile

from sfd_core.data.simulation.final_drive import (
    PINION,
    RING,
    RPM,
    SAMPLE_RATE,
    simulate_recording,
    write_dataset,
)

SFD = (sys.executable, "-m", "sfd_pipeline.cli")


@dataclass(frozen=True)
class Finished:
    seconds: float
    gigabytes: float
    output: str

    @property
    def json(self) -> dict[str, Any]:
        return json.loads(self.output)


def execute(*command: object, **environment: str) -> Finished:
    """Times a process and samples the memory of it and its children. Status 1 is a verdict."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [str(part) for part in command],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(process.communicate)
        while wait([ending], timeout=0.1).not_done:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
    seconds, (output, errors) = time.perf_counter() - start, ending.result()
    if process.returncode and not (process.returncode == 1 and "diagnose" in command and output):
        raise RuntimeError(f"{command} failed:\n{output}{errors}")
    return Finished(seconds, peak / 1e9, output)


@dataclass(frozen=True)
class Workbench:
    folder: Path
    size: float
    """Scales every data set, for a quick look."""

    def scratch(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def units(self, count: int) -> int:
        return max(6, round(count * self.size))

    def simulated(self, units: int) -> Path:
        """A data set with that many units, of one recording each, in each of seven states."""
        return write_dataset(self.scratch(), units=units, compound_units=0)

    def custom(
        self,
        classes: Mapping[str, Sequence[str]],
        alter: Callable[[np.ndarray], np.ndarray] = np.asarray,
        rate: int = SAMPLE_RATE,
    ) -> Path:
        """A data set with these simulated faults behind each class, and its samples altered."""
        folder, rng = self.scratch(), np.random.default_rng(0)
        setup = f"simulated = true\nrpm = {RPM}\ngear_pairs = [[{PINION}, {RING}]]\n"
        (folder / "dataset.toml").write_text(setup, encoding="utf-8")
        for name, faults in classes.items():
            (folder / name).mkdir()
            for number in range(self.units(30)):
                samples = alter(simulate_recording(faults, rng).samples)
                soundfile.write(folder / name / f"{number}.wav", samples.T, rate, "FLOAT")
        return folder

    def run(self, dataset: Path, *options: object, home: Path | None = None) -> Finished:
        """`sfd run`, by default in a new home."""
        return execute(*SFD, "run", dataset, "--json", "--home", home or self.scratch(), *options)

    @cached_property
    def demo(self) -> Path:
        return write_dataset(self.scratch(), units=self.units(30), compound_units=self.units(10))

    @cached_property
    def home(self) -> Path:
        """A home in which the demo set has been run. That also compiles every kernel."""
        home = self.scratch()
        self.run(self.demo, "--export", home / "model.sfd", home=home)
        return home

    @property
    def model(self) -> Path:
        return self.home / "model.sfd"
