"""Whatever stops a run, the champion stays usable and the next run is right.

SFD_ALL_KILLS=1 runs all twenty kill points instead of four.
"""

import os
import random
import shutil
import signal
import uuid

import pytest

from sfd_pipeline.orchestration.instance import open_instance
from sfd_pipeline.store.home import Home

POINTS = range(20 if os.environ.get("SFD_ALL_KILLS") else 4)

# Counts each moment at which stored state is about to change, and dies at the chosen one.
KILL_AT = """
import atexit, itertools, os, signal, sys
import sqlalchemy
from sfd_pipeline.cli import main

counter, last = itertools.count(), int(sys.argv.pop(1))
root = os.path.dirname(sys.argv[-1])

def moment(*_):
    if next(counter) == last:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

def audit(event, arguments):
    ours = event in ("open", "os.rename", "os.remove", "sqlite3.connect")
    if ours and str(arguments[0]).startswith(root) and not str(arguments[0]).endswith(".wav"):
        moment()

sys.addaudithook(audit)
sqlalchemy.event.listen(sqlalchemy.Engine, "commit", moment)
atexit.register(lambda: print(next(counter), file=sys.stderr))
sys.exit(main())
"""


@pytest.fixture(scope="module")
def scene(new_rig, tmp_path_factory):
    """A data set that has gained a fault since its champion was trained, and what comes next."""
    root = tmp_path_factory.mktemp("crashes")
    rig = new_rig(root)
    rig.old_id = rig.run()["model_id"]
    first_home = rig.home.path
    rig.add("gear_error", 10), rig.add("new", 2, "normal")

    def reset(new_home):
        rig.home = Home.resolve(root / uuid.uuid4().hex)
        if not new_home:
            shutil.copytree(first_home, rig.home.path)

    rig.reset, rig.moments = reset, {}
    for new_home in (False, True):
        reset(new_home)
        answer = rig.call(-1, "run", rig.folder, "--json", python=("-c", KILL_AT))
        rig.new_id, rig.moments[new_home] = answer.json["model_id"], int(answer.err)
    return rig


def assert_recovers(rig, new_home):
    if not new_home:
        assert rig.champion_id() in (rig.old_id, rig.new_id)
    summary = rig.run()
    assert summary["model_id"] == rig.champion_id() == rig.new_id
    assert len(rig.automatic_verdicts()) == 2
    assert "RUNNING" not in {run.info.status for run in rig.mlflow_runs()}


@pytest.mark.parametrize("point", POINTS)
def test_a_kill(scene, point):
    new_home = point % 2 == 0
    scene.reset(new_home)
    moment = int(scene.moments[new_home] * (point + random.Random(point).random()) / len(POINTS))
    killed = scene.call(moment, "run", scene.folder, python=("-c", KILL_AT))
    assert abs(killed.status) == getattr(signal, "SIGKILL", signal.SIGTERM), killed.err
    assert_recovers(scene, new_home)


@pytest.mark.parametrize(
    ("new_home", "limit"), [(True, 300_000), (False, 60_000), (False, 500_000)]
)
def test_a_full_disk(scene, new_home, limit):
    resource = pytest.importorskip("resource")
    scene.reset(new_home)
    answer = scene.call(
        *("run", scene.folder, "--json"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (answer.status, answer.out) == (2, "")
    assert answer.err.startswith("sfd: ") and "Traceback" not in answer.err
    assert_recovers(scene, new_home)


def test_two_runs_at_once_on_a_new_home(scene):
    scene.reset(new_home=True)
    for process in [scene.start("run", scene.folder, "--json") for _ in range(2)]:
        out, err = process.communicate(timeout=600)
        assert process.returncode == 0 and scene.new_id in out, err
    assert [(row["version"], row["champion"]) for row in scene.models()] == [(1, True), (2, False)]
    with open_instance(scene.home) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True, True]
