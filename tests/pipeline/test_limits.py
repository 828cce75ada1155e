"""Fixed limits are policy: they follow dataset.toml, and need no training."""

import shutil

import pytest

from sfd_core import Diagnoser


@pytest.fixture
def good(bench, tmp_path):
    return shutil.copy(min(bench.folder.glob("normal/*")), tmp_path)


def limit(rig, line):
    with (rig.folder / "dataset.toml").open("a") as setup:
        setup.write(f"[limits]\n{line}\n")


def test_the_champion_takes_an_edited_limit_and_an_export_keeps_its_own(bench, good, tmp_path):
    limit(bench, "rms = {alarm = 0.001}")
    registered = "champion", 1, f"models:/{bench.store.name}@champion"
    for model, verdict in (dict.fromkeys(registered, "unknown") | {bench.model: "pass"}).items():
        (row,) = bench.sfd("diagnose", good, "--model", model, "--json").rows
        assert (row["verdict"], row["model_id"]) == (verdict, bench.summary["model_id"])
    recorded = bench.sfd("history", "--json").rows[-1]
    assert [(each["name"], each["limit"]) for each in recorded["checks"]][-2] == ("rms", 0.001)

    bench.run("--export", tmp_path / "later.sfd")
    assert Diagnoser.load(tmp_path / "later.sfd").diagnose_file(good).verdict == "unknown"


def test_a_bench_without_the_folder_gets_the_limits_of_the_last_run(bench, good):
    limit(bench, "rms = {alarm = 0.001}")
    assert bench.materialize("diagnoses").success
    shutil.rmtree(bench.folder)
    assert "above its alarm limit of 0.001" in bench.sfd("diagnose", good).out


@pytest.mark.parametrize(
    ("line", "words"),
    [("rms = {alarn = 1}", "`alarn` is no key"), ("velocity_rms = {alarm = 7}", "signal_unit")],
)
def test_a_limit_that_cannot_be_applied_is_not_ignored(bench, good, line, words):
    limit(bench, line)
    for answer in bench.sfd("diagnose", good), bench.sfd("serve", "--port", 0):
        assert (answer.status, answer.out) == (2, "") and words in answer.err


def test_a_run_gives_mlflow_the_champion_with_its_new_limits(bench):
    limit(bench, "rms = {alarm = 99}")
    summary = bench.run()
    assert summary["promoted"] and summary["model_id"] == bench.summary["model_id"]


def test_a_limit_on_a_new_order_waits_for_a_model_that_measures_it(bench, good):
    limit(bench, "vanes = {warning = 1e-9, channel = 1}\n[[orders]]\nname = 'vanes'\nhz = 700")
    refused = bench.sfd("diagnose", good)
    assert refused.status == 2 and "needs a model that measures it" in refused.err
    assert bench.run()["promoted"]
    shutil.rmtree(bench.folder)
    (row,) = bench.sfd("diagnose", good, "--json").rows
    assert "RMS of vanes in" in row["reason"]
