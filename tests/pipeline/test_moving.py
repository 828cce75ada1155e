"""A home and a data set may be moved, renamed or restored, and two data sets stay two."""

import json
import random
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from sfd_core import Diagnoser
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_pipeline.orchestration.instance import open_instance
from sfd_pipeline.orchestration.relink import relink
from sfd_pipeline.store.home import Home
from sfd_pipeline.store.training import Training


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_moved_home_keeps_its_champion_against_shuffled_labels(bench, tmp_path):
    bench.materialize("diagnoses")
    old = bench.home.path
    bench.home = Home.resolve(old.rename(tmp_path / "moved"))
    bench.shuffle_labels()
    summary = bench.run()
    assert (summary["version"], summary["promoted"]) == (2, False)
    assert bench.champion_id() == bench.summary["model_id"] and not old.exists()
    bench.sfd("promote", 2)
    assert bench.sfd("rollback", "--json").json["version"] == 1


def test_a_restored_backup_goes_on_and_leaves_the_original_alone(trained, bench, tmp_path):
    before = files_in(trained.home.path)
    assert bench.home.latest_dataset().folder == bench.folder
    bench.folder = bench.folder.rename(tmp_path / "another name")
    summary = bench.run()
    assert (summary["dataset"], summary["version"]) == (trained.summary["dataset"], 2)
    assert len(bench.automatic_verdicts()) == 2
    assert files_in(trained.home.path) == before


def test_a_data_set_is_known_by_its_recordings(bench, new_rig, tmp_path):
    bench.materialize("diagnoses")
    name, place = bench.store.name, bench.folder
    twin = shutil.copytree(place, tmp_path / "copy")
    assert bench.home.dataset(twin).name != name, "a copy beside the original is another data set"

    bench.folder = place.rename(tmp_path / "archive")
    other = new_rig(place.parent, place.name, units=0, home=bench.home)
    other.written = 500
    other.add("normal", 8), other.add("gear_error", 8)
    second = other.run()
    assert second["dataset"] != name and second["version"] == 1
    assert other.champion_id() == second["model_id"]
    assert bench.champion_id() == bench.summary["model_id"]

    bench.shuffle_labels()
    assert bench.store.name == name
    other.folder = place.rename(tmp_path / "other")
    bench.folder = bench.folder.rename(place)
    assert (bench.store.name, other.store.name) == (name, second["dataset"])


@pytest.mark.parametrize("seed", range(3))
def test_two_data_sets_keep_their_names_through_any_moves(new_rig, tmp_path, seed):
    one = new_rig(tmp_path, "one", units=3)
    other = new_rig(tmp_path, "other", units=0, home=one.home)
    other.written = 500
    other.add("normal", 8)
    shutil.copy(one.folder / "normal" / "001.wav", other.folder / "normal")  # a shared reference

    def note_a_run(rig):
        store = rig.store
        store.update_state(), store.keep_recordings(survey(Dataset.inspect(rig.folder)))
        return store.name

    names, rng = [note_a_run(one), note_a_run(other)], random.Random(seed)
    for _ in range(8):
        rig = rng.choice([one, other])
        free = [
            path for name in ("one", "other", "a", "b") if not (path := tmp_path / name).exists()
        ]
        rig.folder = rig.folder.rename(rng.choice(free))
        if rng.random() < 0.5:
            rig.shuffle_labels() if rig is one else rig.add("normal")
        if rng.random() < 0.5:
            note_a_run(rig)
        assert [one.store.name, other.store.name] == names


def test_links_follow_the_ports_of_the_ui(bench):
    bench.home.keep_ports({"dagster": 3011, "mlflow": 5011})
    with open_instance(bench.home) as instance:
        relink(instance, bench.store)
    assert bench.latest("evaluation_report")["report"].url.startswith("http://127.0.0.1:5011/")
    assert ":3011/runs/" in bench.mlflow_runs()[0].data.tags["mlflow.note.content"]
    bench.materialize("diagnoses")
    assert ":5011/" in bench.latest("diagnoses")["all_files"].url


@pytest.fixture(params=[1, 2], ids="format {}".format)
def released(request, new_rig, tmp_path):
    """A release wrote this under /srv/bench: two trainings, and what its commands printed."""
    stored = Path(__file__).with_name("stored") / f"format-{request.param}-home.tar.xz"
    with tarfile.open(stored) as archive:
        archive.extractall(tmp_path, filter="data")
    project = tmp_path / "bench"
    rig = new_rig(tmp_path, units=0, home=Home.resolve(project / ".sfd"))
    rig.folder = project / "gearbox"
    options = {"seed": 0, "false_reject_budget": 0.1} if request.param == 1 else {"seed": 1}
    rig.first_options = {"preset": "auto", **options}
    rig.expected = json.loads((project / "expected.json").read_bytes())
    return rig


def assert_holds(rows, expected, *but):
    """Every field that was printed then is the same now."""
    assert len(rows) == len(expected)
    for row, old in zip(rows, expected, strict=True):
        for key in old.keys() - but:
            assert row[key] == (pytest.approx(v) if isinstance(v := old[key], float) else v), key


def test_a_home_of_a_release_opens_whole(released):
    rig, expected = released, released.expected
    assert_holds(rig.sfd("history", "--json").rows, expected["history"])
    assert_holds(rig.models(), expected["models"], "trained")
    rows, then = rig.sfd("diagnose", rig.folder, "--json").rows, expected["diagnoses"]
    assert_holds(rows, [{k: old[k] for k in ("sha256", "model_id", "verdict")} for old in then])
    # The model of format 1 names a fault from 0.05 on, and one recording now reaches 0.07.
    assert sum(row["faults"] != old["faults"] for row, old in zip(rows, then, strict=True)) <= 1
    assert [row["deviation"] > 1 for row in rows] == [old["deviation"] > 1 for old in then]
    before = rig.sfd("history", "--json").rows
    assert_holds(before[: len(expected["history"])], expected["history"])
    assert before[-1]["checks"] and not before[0]["checks"]
    assert rig.materialize("evaluation_report", "champion").success
    assert_holds(rig.models(), expected["models"], "trained")
    assert rig.sfd("rollback", "--json").json["model_id"] == expected["models"][0]["model_id"]

    (ledger,) = rig.store.path.glob("ledgers/*")
    ledger_before = json.loads(ledger.read_bytes())["ledger"]
    summary = rig.run()
    assert list(rig.store.path.glob("ledgers/*")) == [ledger]
    splits = Training.all(rig.store)[0].load("raw_signals", pd.DataFrame).query("split != ''")
    assert all(ledger_before[f"file:{row.file}"] == row.split for row in splits.itertuples())
    assert summary["options"] == rig.first_options
    assert (summary["version"], summary["promoted"]) == (3, True), summary["decision"]
    assert len(rig.sfd("history", "--json").rows) == len(before) + 2


def test_a_training_that_a_release_left_before_its_thresholds_can_be_finished(released):
    training = Training.all(released.store)[0]
    then = training.load("optimal_threshold", Diagnoser)
    assert released.materialize("optimal_threshold").success
    now = training.load("optimal_threshold", Diagnoser)
    assert now.cross_validation.f_measure > 0.8 and now.limits == then.limits


def test_a_model_that_a_release_logged_loads_in_mlflow(released, tmp_path):
    rig, expected = released, released.expected["diagnoses"][0]
    script = (
        "import sys, mlflow, soundfile; mlflow.set_tracking_uri(sys.argv[1]);"
        "samples, rate = soundfile.read(sys.argv[3]);"
        "row = {'samples': [samples], 'sample_rate': rate, 'rpm': 1200};"
        "print(mlflow.pyfunc.load_model(sys.argv[2]).predict(row).to_json(orient='records'))"
    )
    arguments = [rig.client.tracking_uri, f"models:/{rig.store.name}@champion"]
    command = [sys.executable, "-c", script, *arguments, rig.folder.parent / expected["file"]]
    (row,) = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert row["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-4)
