"""Timings of large inputs, the other commands, and the first call."""

import json
import os
import runpy
import shutil
import socket
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pyarrow.csv

from benchmarks.peers import ROOT
from benchmarks.speed.timing import Row, at_most, best, show
from benchmarks.speed.workbench import SFD, Finished, Workbench, execute
from sfd_core import read_recording, train
from sfd_core.data.simulation.final_drive import FAULTS, RPM, SAMPLE_RATE, simulate_recording
from sfd_core.evaluation.evaluate import evaluate
from sfd_core.evaluation.reports.report import render_report
from sfd_pipeline.cli.servers import answers, running
from sfd_pipeline.cli.study import NAMES
from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking.lookup import champions

_STATES = {"normal": (), **{fault: (fault,) for fault in FAULTS}}
_WITHOUT_PIPELINE = """
import sys
from sfd_core import train
from sfd_core.evaluation.evaluate import evaluate
from sfd_core.evaluation.reports.report import render_report
model, table = train(sys.argv[1])
render_report(evaluate(model, table.split("test")), table, title="demo", simulated=True)
"""
_FIRST_CALLS = {
    "`fuzzy_entropy`": "from sfd_core import fuzzy_entropy as f; f(range(300)); f(range(3000))",
    "`PairwiseSBELM.fit`": "from sfd_core import PairwiseSBELM as P; P().fit([[0], [1]], [0, 1])",
}


def _row(work: str, finished: Finished) -> Row:
    return Row(work, show(finished.seconds), f"{finished.gigabytes:.2f} GB")


def classes(bench: Workbench) -> Iterator[Row]:
    mixtures = [*combinations(FAULTS, 1), *combinations(FAULTS, 2)][:20]
    folder = bench.custom({"normal": (), **{"_and_".join(each): each for each in mixtures}})
    yield _row(f"`sfd run`, 20 faults, {21 * bench.units(30)} recordings", bench.run(folder))


def channels(bench: Workbench) -> Iterator[Row]:
    """Each unit's two channels, and three delayed copies of them."""
    folder = bench.custom(_STATES, lambda x: np.vstack([np.roll(x, 7 * i, 1) for i in range(4)]))
    yield _row(f"`sfd run`, 8 channels, {7 * bench.units(30)} recordings", bench.run(folder))


def readers(bench: Workbench) -> Iterator[Row]:
    """The files are written as the readers' tests write them."""
    writers = runpy.run_path(str(ROOT / "tests/core/data/conftest.py"))["WRITERS"]
    writers["a.npy"] = np.save
    samples = np.random.default_rng(0).normal(0, 0.1, (2, bench.units(60) * SAMPLE_RATE))
    per_byte = {}
    for name, write in writers.items():
        path = bench.scratch() / name
        write(path, samples)
        seconds = best(partial(read_recording, path, SAMPLE_RATE), runs=2, seconds=0.1)
        rate = f"{path.stat().st_size / 1e6 / seconds:,.0f} MB/s"
        yield Row(f"reading 2 × {samples.shape[1]:,} samples from `{name}`", show(seconds), rate)
        if name in ("a.csv", "a.lvm", "a.uff"):
            per_byte[name] = _cpu_seconds(partial(read_recording, path)) / path.stat().st_size
    for name, kind in {"a.lvm": "LVM", "a.uff": "ASCII UFF"}.items():
        work = f"CPU time for 10 MB of {kind}: CSV"
        yield at_most(work, 1e7 * per_byte[name], 1e7 * per_byte["a.csv"], 3)


def _cpu_seconds(work: Callable[[], object]) -> float:
    """The least of five runs, summed over all threads."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=5, number=1))


def large_csv(bench: Workbench) -> Iterator[Row]:
    path, rows = bench.scratch() / "large.csv", bench.units(3_400_000)
    a, b = np.random.default_rng(0).normal(0, 0.1, (2, rows)).round(7)
    columns = {"time": (np.arange(rows) / 10_000).round(4), "a": a, "b": b}
    pyarrow.csv.write_csv(pyarrow.table(columns), path)
    ours, theirs = best(partial(read_recording, path)), best(partial(pyarrow.csv.read_csv, path))
    work = f"reading a CSV file of {path.stat().st_size / 1e6:.0f} MB: `pyarrow.csv`"
    yield at_most(work, ours, theirs, 2)


def served(bench: Workbench) -> Iterator[Row]:
    (source,) = champions(Home(bench.home)).values()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = f"mlflow models serve --env-manager local --host 127.0.0.1 --port {port} -m".split()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    samples = simulate_recording(["crack"], np.random.default_rng(0)).samples.tolist()
    body = json.dumps({"inputs": [{"samples": samples, "sample_rate": SAMPLE_RATE, "rpm": RPM}]})
    url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
    request, opener = Request(url, body.encode(), headers), build_opener(ProxyHandler({}))
    environment = os.environ | {"PATH": path}
    with running({"model": [*command, source]}, environment, bench.scratch()) as servers:
        while not answers(port) and servers["model"].poll() is None:
            time.sleep(0.2)
        seconds = best(lambda: opener.open(request).read())
    yield Row("`mlflow models serve`, one recording as JSON", show(seconds))


def report(bench: Workbench) -> Iterator[Row]:
    model, table = train(bench.demo)
    evaluation = evaluate(model, table.split("test"))
    render = partial(render_report, evaluation, table, title="demo", simulated=True)
    yield Row("the report of the demo set", show(best(render)), f"{len(render()) / 1e3:,.0f} kB")


def studies(bench: Workbench) -> Iterator[Row]:
    """In one home, so that each finds the features of those before it."""
    for name in NAMES:
        finished = execute(*SFD, "study", name, bench.demo, "--json", "--home", bench.home)
        yield _row(f"`sfd study {name}` on the demo set", finished)


def overhead(bench: Workbench) -> Iterator[Row]:
    whole = bench.run(bench.demo).seconds
    library = execute(sys.executable, "-c", _WITHOUT_PIPELINE, bench.demo).seconds
    measured, share = f"{show(whole)} against {show(library)}", 1 - library / whole
    yield Row(
        "first `sfd run` on the demo set: the library",
        measured,
        f"{share:.0%} in Dagster and MLflow",
    )


def first_call(bench: Workbench) -> Iterator[Row]:
    """From a copy of the package that can hold no cache, so that numba uses the user's folder."""
    install = bench.scratch()
    shutil.copytree(ROOT / "sfd_core", install / "sfd_core", ignore=lambda *_: ["__pycache__"])
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # a file in its place stops an administrator too
    environment = {"PYTHONPATH": str(install), "XDG_CACHE_HOME": str(bench.scratch())}
    for name, code in _FIRST_CALLS.items():
        first, later = (execute(sys.executable, "-Pc", code, **environment) for _ in range(2))
        measured = f"{show(first.seconds)} against {show(later.seconds)}"
        work = f"first-ever {name}, read-only install: the next process"
        yield Row(work, measured, f"{show(first.seconds - later.seconds)} compiling")
