import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dagster import AssetKey, DagsterInvalidConfigError, Failure

from sfd_core import __version__
from sfd_pipeline.graph import build_definitions
from sfd_pipeline.orchestration import history, metadata
from sfd_pipeline.orchestration.instance import open_instance
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.store import training
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking.connection import connect
from sfd_pipeline.tracking.runs import TrackedRun, metric_names

PARENTS = {
    "raw_signals": set(),
    "wpt_entropy_features": {"raw_signals"},
    "train_split": {"wpt_entropy_features"},
    "val_split": {"wpt_entropy_features"},
    "test_split": {"wpt_entropy_features"},
    "pairwise_sbelm_models": {"train_split"},
    "optimal_threshold": {"pairwise_sbelm_models", "val_split"},
    "evaluation_report": {"optimal_threshold", "test_split", "wpt_entropy_features"},
    "champion": {"optimal_threshold", "evaluation_report"},
    "diagnoses": {"champion"},
    "trend": {"diagnoses"},
}


def checks(result):
    return {each.check_name: each for each in result.get_asset_check_evaluations()}


def test_the_graph_is_as_documented(trained):
    definitions = build_definitions(BenchResource.of(trained.store))
    specs = definitions.resolve_all_asset_specs()
    assert {s.key.path[0]: {dep.asset_key.path[0] for dep in s.deps} for s in specs} == PARENTS
    assert all(spec.description and spec.group_name != "default" for spec in specs)
    blocking = {s.name for each in definitions.asset_checks for s in each.check_specs if s.blocking}
    assert blocking == {"data_quality", "no_split_leakage"}


def test_a_training_is_one_mlflow_run_linked_both_ways(trained):
    (run,) = trained.mlflow_runs()
    assert (run.info.run_id, run.info.status) == (trained.summary["mlflow_run_id"], "FINISHED")
    assert run.data.metrics["f_measure"] == trained.summary["f_measure"]
    assert {"preset", "seed", "data_fingerprint", "wavelet"} <= set(run.data.params)
    families = {name.partition("/")[0] for name in run.data.metrics}
    assert {"threshold", "threshold_curve", "single"} <= families and "nodes_kept" not in families
    artifacts = {each.path for each in connect(trained.home).list_artifacts(run.info.run_id)}
    assert artifacts == {"model", "report.html", "sparsity.csv", "verdicts.html"}
    with open_instance(trained.home) as instance:
        dagster_run = instance.get_run_by_id(run.data.tags["dagster.run_id"])
    assert dagster_run.tags["mlflow/run_id"] == run.info.run_id


def test_dagster_knows_the_versions_of_data_and_code(trained):
    with open_instance(trained.home) as instance:
        event = instance.get_latest_materialization_event(AssetKey("optimal_threshold"))
    tags = event.asset_materialization.tags
    assert tags["dagster/data_version"] == trained.summary["model_id"]
    assert tags["dagster/code_version"].startswith(__version__)


def test_nothing_is_pickled_and_nothing_is_written_to_the_data_set(trained):
    assert not [path for path in trained.home.path.rglob("*") if path.suffix in (".pkl", ".pickle")]
    assert {path.suffix for path in trained.folder.rglob("*.*")} == {".wav", ".toml"}


def test_any_asset_materializes_alone_and_never_mixes_trainings(rig):
    with pytest.raises(Failure, match="needs train_split of one training"):
        rig.materialize("pairwise_sbelm_models")
    first = rig.run()
    rig.materialize("raw_signals", "wpt_entropy_features", "test_split", config={"seed": 7})
    for asset in ("evaluation_report", "champion", "optimal_threshold", "diagnoses"):
        assert rig.materialize(asset).success
    second, whole = Training.all(rig.store)
    assert not second.has("evaluation_report"), "the old model met the new seed's test set"
    assert whole.facts()["metrics"] == first["metrics"]
    assert [model["model_id"] for model in rig.models()] == [first["model_id"]]
    assert whole.facts()["decision"] == first["decision"] == rig.models()[0]["decision"]
    assert "Promoted to champion" in whole.report.read_text(encoding="utf-8")
    assert rig.mlflow_runs()[0].data.tags["decision"] == first["decision"]

    for asset in list(PARENTS)[1:]:
        assert rig.materialize(asset).success
    assert rig.models()[-1]["model_id"] == rig.run("--seed", 7)["model_id"] != first["model_id"]


def test_bad_data_blocks_the_training_and_shows_as_failed(rig):
    twin = rig.folder / "broken_tooth" / "twin.wav"
    twin.write_bytes(min(rig.folder.glob("normal/*")).read_bytes())
    answer = rig.sfd("run", rig.folder, "--json")
    assert (answer.status, answer.out) == (2, "")
    assert "twin.wav" in answer.err and "duplicate" in answer.err and "Traceback" not in answer.err
    (run,) = rig.mlflow_runs()
    assert run.info.status == "FAILED" and "twin.wav" in run.data.tags["error"]
    assert not Training.all(rig.store)[0].has("wpt_entropy_features")
    assert Training.all(rig.store)[0].has("raw_signals")
    with pytest.raises(Failure, match="duplicate"):
        rig.materialize("wpt_entropy_features")


def test_a_users_mistake_shows_no_stack_trace_and_a_fault_in_the_program_does(rig, monkeypatch):
    def errors_of_last_run():
        with open_instance(rig.home) as instance:
            log = instance.all_logs(instance.get_runs(limit=1)[0].run_id)
        data = [entry.dagster_event.event_specific_data for entry in log if entry.dagster_event]
        return [each.error.to_string() for each in data if getattr(each, "error", None)]

    sheet = rig.folder / "labels.csv"
    sheet.write_text("file,faults,rpm\nnormal/001.wav,normal,fast\n", encoding="utf-8")
    for command in (["run"], ["study", "stability"]):
        assert "fast" in rig.sfd(*command, rig.folder).err
        assert (errors := errors_of_last_run())
        assert all(error.count("labels.csv") == 1 and ".py" not in error for error in errors)
        assert not hasattr(sys, "tracebacklimit")

    monkeypatch.setattr(Training, "begin", None)
    assert "data.py" in rig.sfd("run", rig.folder).err
    assert "data.py" in errors_of_last_run()[0]


def test_leakage_blocks_the_training(rig):
    files = sorted(path.relative_to(rig.folder).as_posix() for path in rig.folder.glob("*/*.wav"))
    sheet = pd.DataFrame({"file": files, "faults": [file.split("/")[0] for file in files]})
    sheet.loc[[0, 1], "unit"], sheet.loc[[0, 1], "split"] = "U1", ["train", "test"]
    sheet.to_csv(rig.folder / "labels.csv", index=False)
    job = build_definitions(BenchResource.of(rig.store)).resolve_job_def("retrain")
    result = job.execute_in_process(raise_on_error=False)
    leakage = checks(result)["no_split_leakage"]
    assert not leakage.passed and "one unit" in leakage.metadata["leaks"].value
    assert not Training.all(rig.store)[0].has("wpt_entropy_features")


def test_a_retrain_computes_only_what_is_new_and_keeps_training_units(rig):
    def splits():
        recordings = Training.all(rig.store)[0].load("raw_signals", pd.DataFrame)
        return recordings.set_index("sha256")["split"]

    assert rig.run()["features_computed"] == 30
    before = splits()
    added = rig.add("normal", 3)
    (rig.folder / "normal" / "torn.wav").write_bytes(added[0].read_bytes()[:20])
    summary = rig.run()
    assert summary["features_computed"] == 3
    assert [row["file"] for row in summary["left_out"]] == ["normal/torn.wav"]
    added[0].rename(rig.folder / "misalignment" / "corrected.wav")
    assert rig.run()["features_computed"] == 0
    assert (splits()[before.index] == before).all()


def test_a_run_follows_the_champions_options_and_not_a_trials(rig):
    chosen = rig.run("--seed", 3, "--false-reject-budget", 0.1)
    trial = rig.run("--preset", "hmlc")
    assert trial["options"] == {"preset": "hmlc", "seed": 3}
    rig.sfd("promote", 1)
    assert rig.materialize().output_for_node("optimal_threshold").model_id == chosen["model_id"]
    plain = rig.sfd("run", rig.folder).out
    assert chosen["model_id"] in plain and "seed 3, false-reject budget 0.1" in plain
    assert rig.latest("champion")["model"].value.endswith("/1")
    rig.materialize("raw_signals", config={"default_options": True})
    assert Training.all(rig.store)[0].options == {"preset": "auto", "seed": 0}


@pytest.mark.parametrize(
    "config",
    [{"preset": "best"}, {"test_size": 1.5}, {"test_size": "a"}, {"seed": -1}, {"wavelets": ["x"]}],
)
def test_a_bad_option_starts_no_run(rig, config):
    with pytest.raises(DagsterInvalidConfigError, match=r"best|size|seed|wavelet"):
        rig.materialize(config=config)
    assert not rig.store.path.exists()


def test_diagnoses_shows_every_current_file(bench, monkeypatch):
    min(bench.folder.glob("new/*")).rename(bench.folder / "new" / "a&b.wav")
    (added,) = bench.add("new", 1, "broken_tooth")
    bench.materialize("diagnoses")
    shown = bench.latest("diagnoses")
    files = [record.data["file"] for record in shown["files"].records]
    assert files == ["new/032.wav", f"new/{added.name}", "new/a&b.wav"]
    assert "new/a&amp;b.wav" in Path(shown["all_files_page"].path).read_text(encoding="utf-8")

    monkeypatch.setattr(metadata, "MOST_ROWS", 1)
    bench.materialize("diagnoses")
    assert "2 more" in bench.latest("diagnoses")["files"].records[-1].data["file"]


def test_drift_of_healthy_units_warns_and_does_not_block(rig):
    def hum(samples):
        time = np.arange(samples.shape[1]) / 12000
        return samples + 0.5 * samples.std() * np.sin(2 * np.pi * 3500 * time)

    rig.add("normal", 20)
    rig.add("new", 8, "normal")
    rig.run()
    steady = checks(rig.materialize())
    for name in ("no_drift_in_labelled", "no_drift_in_unlabelled"):
        assert steady[name].passed and "median_deviation" in steady[name].metadata

    rig.add("new", 20, "normal", hum)
    assert not checks(rig.materialize("diagnoses"))["no_drift_in_unlabelled"].passed
    rig.add("normal", 12, change=hum)
    answer = rig.sfd("run", rig.folder)
    assert answer.status == 0 and "drifted" in answer.err


def test_old_outputs_go_and_registered_models_stay(rig, monkeypatch):
    monkeypatch.setattr(training, "KEPT_TRAININGS", 1)
    monkeypatch.setattr(history, "KEPT_RUNS", 2)
    first = rig.run()
    for _ in range(4):
        rig.materialize("raw_signals")
    assert [each.path.name for each in Training.all(rig.store)] == ["5", "4", "1"]
    rig.run("--seed", 1), rig.materialize("raw_signals")
    assert not Path(first["report"]).exists()
    with open_instance(rig.home) as instance:
        assert instance.get_runs_count() == 2
    assert len(list(rig.home.path.glob("dagster/history/runs/*-*.db"))) == 2
    assert (
        rig.sfd("promote", 1, "--json").json["model_id"] == rig.champion_id() == first["model_id"]
    )


def test_any_label_makes_a_metric_name_of_its_own(trained):
    labels = ["OR007@6", "OR007_6", "a (severe)", "=1+1", "<b>", "..", "a/../b", "裂纹", "x" * 300]
    labels += ["x" * 301, "a+b", "a and b", "it's `%`"]
    run = TrackedRun.start(trained.home, "names", "names", {})
    run.log(metrics=metric_names("threshold", dict.fromkeys(labels, 0.5)))
    assert len(run.client.get_run(run.id).data.metrics) == len(labels)


def test_a_file_of_another_version_is_refused(rig):
    rig.store.update_state()
    state = rig.store.path / "state.json"
    state.write_text(json.dumps({"format": 99}), encoding="utf-8")
    assert "state.json was written by another version" in rig.sfd("run", rig.folder).err
