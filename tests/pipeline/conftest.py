import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from copy import copy
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright
from threadpoolctl import threadpool_limits

from sfd_core.data.labels.names import parse_faults
from sfd_core.data.simulation.final_drive import PINION, RING, RPM, SAMPLE_RATE, simulate_recording
from sfd_pipeline.cli import main
from sfd_pipeline.store.home import Home

CLASSES = ("normal", "broken_tooth", "misalignment")


def forget_artifact_folders():
    """MLflow remembers each run's folder for the life of a process, and tests move homes in one."""
    from mlflow.tracking._tracking_service import utils

    utils._artifact_repos_cache.clear()


@dataclass
class Answer:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


class Rig:
    """A tiny simulated data set, labelled by sub-folder, and a home."""

    def __init__(self, root, name="Prüfstand 1", units=10, home=None, blank=None):
        self.folder = root / name
        self.home = home or Home.resolve(root / "höme dir")
        self.written, self.blank = 0, blank
        for label in CLASSES:
            self.add(label, units)
        setup = f"simulated = true\nrpm = {RPM}\ngear_pairs = [[{PINION}, {RING}]]\n"
        (self.folder / "dataset.toml").write_text(setup, encoding="utf-8")

    @property
    def store(self):
        return self.home.dataset(self.folder)

    @property
    def client(self):
        from sfd_pipeline.tracking.connection import connect

        return connect(self.home)

    def copy(self, root):
        """The data set and its home, restored from a backup under `root`."""
        shutil.copytree(self.folder, root / self.folder.name)
        shutil.copytree(self.home.path, root / self.home.path.name)
        twin = copy(self)
        twin.folder, twin.home = root / self.folder.name, Home.resolve(root / self.home.path.name)
        return twin

    def add(self, folder, count=1, faults=None, change=lambda samples: samples):
        """New units in `folder`, which have the faults that it names unless told otherwise."""
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        paths = []
        for _ in range(count):
            self.written += 1
            rng = np.random.default_rng(self.written)
            recording = simulate_recording(parse_faults(faults or folder), rng, seconds=0.6)
            paths.append(self.folder / folder / f"{self.written:03}.wav")
            soundfile.write(paths[-1], change(recording.samples[:1]).T, SAMPLE_RATE, "FLOAT")
        return paths

    def sfd(self, *arguments):
        forget_artifact_folders()
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = main([*map(str, arguments), "--home", str(self.home.path)])
        return Answer(status, out.getvalue(), err.getvalue())

    def run(self, *options):
        if self.blank and not self.home.path.exists() and "MLFLOW_TRACKING_URI" not in os.environ:
            shutil.copytree(self.blank.path, self.home.path)
        return self.sfd("run", self.folder, "--json", *options).json

    def start(self, *arguments, python=("-m", "sfd_pipeline.cli"), env=None, **options):
        """The command as a process of its own."""
        return subprocess.Popen(
            [sys.executable, *python, *map(str, arguments), "--home", str(self.home.path)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env={**os.environ, "PYTHONUTF8": "1", **(env or {})},
            **options,
        )

    def call(self, *arguments, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=600)
        return Answer(process.returncode, out, err)

    def models(self):
        return self.sfd("models", "--json", "--dataset", self.folder).rows

    def automatic_verdicts(self):
        return [row for row in self.sfd("history", "--json").rows if row["origin"] == "dataset"]

    def champion_id(self):
        """Of the model that `sfd diagnose` really uses."""
        answer = self.sfd("diagnose", min(self.folder.glob("normal/*.wav")), "--json")
        assert answer.status in (0, 1), answer.err
        return answer.rows[0]["model_id"]

    def mlflow_runs(self):
        """Oldest first."""
        client = self.client
        experiment = client.get_experiment_by_name(self.store.name)
        return client.search_runs([experiment.experiment_id])[::-1]

    def materialize(self, *assets, config=None):
        from dagster import AssetKey

        from sfd_pipeline.graph import build_definitions
        from sfd_pipeline.orchestration.instance import execute
        from sfd_pipeline.orchestration.resources import BenchResource

        forget_artifact_folders()
        job = build_definitions(BenchResource.of(self.store)).resolve_job_def("retrain")
        if assets:
            job = job.get_subset(asset_selection=set(map(AssetKey, assets)))
        return execute(
            self.home, job, {"ops": {"raw_signals": {"config": config}}} if config else {}
        )

    def shuffle_labels(self):
        """Deal each class's recordings out to all classes in turn, so the labels mean nothing."""
        paths = [path for label in CLASSES for path in sorted(self.folder.glob(f"{label}/*"))]
        for path, label in zip(paths, cycle(CLASSES)):
            path.rename(self.folder / label / path.name)

    def latest(self, asset):
        """The metadata that Dagster shows for an asset."""
        from dagster import AssetKey

        from sfd_pipeline.orchestration.instance import open_instance

        with open_instance(self.home) as instance:
            event = instance.get_latest_materialization_event(AssetKey(asset))
        return event.asset_materialization.metadata

    def mislabel_training_set(self):
        """Give most faulty training units a wrong label, which makes the next model worse."""
        import pandas as pd

        from sfd_pipeline.store.training import Training

        recordings = Training.all(self.store)[0].load("raw_signals", pd.DataFrame)
        for _, rows in recordings.query("split == 'train' and faults != 'normal'").groupby(
            "faults"
        ):
            for number, file in enumerate(rows["file"][2:]):
                label = "normal" if number % 2 else ({*CLASSES[1:]} - {file.split("/")[0]}).pop()
                (self.folder / file).rename(self.folder / label / file.split("/")[1])


@pytest.fixture(scope="session", autouse=True)
def own_environment():
    """One BLAS thread, because two spin against the other tests' processes."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        for name in [name for name in os.environ if name.startswith("SFD_")]:
            patch.delenv(name)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(scope="session")
def new_rig():
    return Rig


@pytest.fixture(scope="session")
def blank_home(tmp_path_factory):
    """Dagster's and MLflow's empty databases. Creating them takes a quarter of a small run."""
    from sfd_pipeline.orchestration.instance import open_instance
    from sfd_pipeline.tracking.connection import connect

    home = Home.resolve(tmp_path_factory.mktemp("blank"))
    with open_instance(home):
        connect(home)
    return home


@pytest.fixture
def rig(tmp_path, blank_home):
    """It has no home yet. Its `run` starts from a copy of the blank one; all else creates one."""
    return Rig(tmp_path, blank=blank_home)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Shared, so only its record may grow. `summary` is what its one run printed."""
    rig = Rig(tmp_path_factory.mktemp("trained"))
    rig.add("new", 1, "normal"), rig.add("new", 1, "broken_tooth")
    rig.model = rig.folder.with_name("exported.sfd")
    rig.summary = rig.run("--export", rig.model)
    return rig


@pytest.fixture
def bench(trained, tmp_path):
    """A copy of `trained` that a test may change."""
    return trained.copy(tmp_path / "project")


@pytest.fixture
def page(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page
        page.screenshot(path=tmp_path / "last.png")
        browser.close()


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as server:
            return server.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                pytest.fail(f"still waiting for {condition}")
            time.sleep(0.3)
        return result

    return wait


@pytest.fixture(scope="session")
def serve(free_port, wait_for):
    """Runs `python -m mlflow ...` on a free loopback port, and gives its address."""
    from contextlib import contextmanager

    from sfd_pipeline.cli.servers import answers, running

    @contextmanager
    def start(folder, *arguments):
        port = free_port()
        command = ["mlflow", *map(str, arguments), "--host", "127.0.0.1", "--port", str(port)]
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
        environment = {**os.environ, "PATH": path, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        with running({"mlflow": [*command, "--workers", "1"]}, environment, folder) as servers:
            wait_for(lambda: answers(port) or servers["mlflow"].poll() is not None)
            assert answers(port), (folder / "mlflow.log").read_text(encoding="utf-8")
            yield f"http://127.0.0.1:{port}"

    return start
