"""The logged model, loaded and served; and a tracking server in place of the home's database."""

import json
import os
import socket
import subprocess
import sys
import time
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import pytest

from sfd_core import Diagnoser, read_recording
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking.links import mlflow_url
from sfd_pipeline.tracking.registry import Registry
from sfd_pipeline.tracking.sfd_served import ServedModel


@pytest.fixture(scope="module")
def cases(trained):
    """Requests, and what `sfd diagnose` says about their files."""
    paths = [min(trained.folder.glob(f"{label}/*")) for label in ("normal", "broken_tooth")]
    requests = [
        {"samples": read_recording(path).samples.tolist(), "sample_rate": 12000, "rpm": 1200}
        for path in paths
    ]
    return requests, trained.sfd("diagnose", *paths, "--json").rows


def assert_same(rows, expected):
    for row, wanted in zip(rows, expected, strict=True):
        assert all(row[key] == wanted[key] for key in ("verdict", "faults", "model_id"))
        assert all(row[key] == wanted[key] for key in ("findings", "severity", "levels"))
        assert row["probabilities"] == pytest.approx(wanted["probabilities"], abs=1e-6)


def test_the_model_loads_in_another_directory(trained, cases, tmp_path):
    script = (
        "import json, sys, mlflow; mlflow.set_tracking_uri(sys.argv[1]);"
        "model = mlflow.pyfunc.load_model(sys.argv[2]);"
        "print(model.predict(json.load(sys.stdin)).to_json(orient='records'))"
    )
    store = f"sqlite:///{trained.home.path.as_posix()}/mlflow.db"
    command = [sys.executable, "-c", script, store, f"models:/{trained.store.name}@champion"]
    printed = subprocess.check_output(command, input=json.dumps(cases[0]).encode(), cwd=tmp_path)
    assert_same(json.loads(printed), cases[1])


def test_the_model_is_served(trained, cases, serve, tmp_path):
    source = Registry(trained.home, trained.store.name).champion().source
    with serve(tmp_path, "models", "serve", "-m", source, "--env-manager", "local") as url:
        for key in ("inputs", "dataframe_records"):
            body = json.dumps({key: cases[0]}).encode()
            request = Request(f"{url}/invocations", body, {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request) as response:
                assert_same(json.load(response)["predictions"], cases[1])


def test_any_float_type_and_length_is_taken_and_a_bad_row_stops_nothing(trained, cases):
    model, (good, _) = ServedModel(Diagnoser.load(trained.model)), cases[0]
    single = good | {"samples": np.array(good["samples"], dtype=np.float32)}
    assert_same(model.predict(single).to_dict("records"), cases[1][:1])
    longer = {"samples": np.tile(good["samples"], 3), "sample_rate": 12000}
    rows = [longer, {"samples": good["samples"]}, good | {"samples": "abc"}, good | {"rpm": -1}]
    answers = model.predict(pd.DataFrame(rows))
    assert list(answers["verdict"] == "invalid") == [False, True, True, True]
    assert "sample_rate" in answers["reason"][1]


def test_a_tracking_server_is_honoured(rig, new_rig, serve, tmp_path, monkeypatch):
    database = f"sqlite:///{tmp_path.as_posix()}/server.db"
    with serve(tmp_path / "server", "server", "--backend-store-uri", database) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        first = rig.run()
        rig.add("gear_error", 10)
        assert rig.run()["promoted"]
        assert rig.sfd("rollback", "--json").json["version"] == 1
        other_pc = new_rig(tmp_path / "elsewhere", units=1)
        assert other_pc.champion_id() == first["model_id"]
        for file in (tmp_path / "server").rglob("model.sfd"):
            file.unlink()
        lost = rig.sfd("diagnose", rig.folder)
        assert lost.status == 2 and "not in MLflow" in lost.err
        mended = rig.run()
        assert "unusable" in mended["decision"] and rig.champion_id() == mended["model_id"]
        assert not list(rig.home.path.glob("mlflow.db")) + list(rig.home.path.glob("artifacts"))

    for command in ("run", "diagnose"):
        answer = rig.sfd(command, rig.folder)
        assert answer.status == 2 and "does not answer" in answer.err


def test_a_server_that_hangs_is_given_up_within_seconds(trained, monkeypatch):
    retries, timeout = (f"MLFLOW_HTTP_REQUEST_{name}" for name in ("MAX_RETRIES", "TIMEOUT"))
    assert (int(os.environ[retries]) + 1) * int(os.environ[timeout]) <= 15
    monkeypatch.setenv(timeout, "1")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{mute.getsockname()[1]}")
        began = time.monotonic()
        answer = trained.sfd("diagnose", trained.folder / "new")
    assert answer.status == 2 and "does not answer" in answer.err
    assert time.monotonic() - began < 20


def test_runs_and_versions_may_be_deleted(bench):
    client, name = bench.client, bench.store.name
    for for_good in (False, True):
        run_id = Training.all(bench.store)[0].facts()["mlflow_run_id"]
        for each in {run_id, bench.summary["mlflow_run_id"]}:
            client.delete_run(each)
            if for_good:  # as `mlflow gc` does
                client._tracking_client.store._hard_delete_run(each)
        assert bench.materialize("evaluation_report", "champion", "diagnoses").success
        assert [row["decision"] for row in bench.models()] == [bench.summary["decision"]]
    assert bench.champion_id() == bench.summary["model_id"]

    client.delete_model_version(name, "1")
    assert "no champion" in bench.sfd("diagnose", bench.folder).err
    assert bench.materialize("champion").success
    assert [(row["version"], row["champion"]) for row in bench.models()] == [(2, True)]
    client.delete_registered_model(name)
    assert bench.run()["promoted"]


def test_links_leave_out_a_password(trained, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:secret@mlflow.example/")
    assert mlflow_url(trained.home) == "https://mlflow.example"
