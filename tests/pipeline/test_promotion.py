from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from sfd_core import Diagnoser
from sfd_core.features.table import FeatureTable
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking.promotion import Decision, contest
from sfd_pipeline.tracking.registry import Registry

TEST = pd.DataFrame(
    {"file": list(map(str, range(20))), "faults": ["crack", "burr"] * 10, "split": "test"}
)


def model(
    name,
    f_measure,
    *,
    faults=("crack", "burr"),
    seen=(),
    says="crack",
    covers=False,
    folds=None,
    limits=None,
    **outcomes,
):
    """A model that is given by its results: `outcomes` lists files by what became of them."""
    outcome = {str(file): kind for kind, files in outcomes.items() for file in files}
    made = SimpleNamespace(
        cross_validation=folds and SimpleNamespace(f_measure=folds),
        settings=SimpleNamespace(name="hmlc" if name == "trial" else "auto"),
        faults=faults,
        limits=limits,
        covers=lambda other: covers,
        has_seen=lambda rows: rows["file"].astype(int).isin(seen).to_numpy(),
        judge=lambda rows: SimpleNamespace(
            predictions=rows.assign(
                outcome=rows["file"].map(outcome), predicted=says, verdict=says
            ),
            metrics=lambda: {"f_measure": f_measure},
            diagnoser=made,
        ),
    )
    return made


@pytest.mark.parametrize(
    ("new", "old", "wins", "words"),
    [
        (model("a", 0.9), model("b", 0.9), True, "On 20 held-out"),
        (model("trial", 0.9), model("b", 0.9), False, "another preset"),
        (model("trial", 0.91), model("b", 0.9), True, "On 20 held-out"),
        (model("a", 0.89), model("b", 0.9), False, "0.890 against the champion's 0.900"),
        (model("a", 0.99, escape=[0]), model("b", 0.5), False, "it passes 1 and"),
        (model("a", 1, faults=("crack",)), model("b", 0.5), False, "no longer knows burr"),
        (model("a", 1), model("b", 1, faults=("crack", "burr", "crakc")), True, "On 20"),
        (model("a", 1), model("b", 0.5, faults=("crack", "bur")), True, "adds burr"),
        (model("a", 1, faults=("crack",), covers=True), model("b", 0.5), True, "On 20"),
        (
            model("a", 1, faults=("burr",), covers=True, says="pass"),
            model("b", 0.5),
            False,
            "passes 20",
        ),
        (
            model("a", 1, faults=("crack", "burr", "nok")),
            model("b", 1),
            False,
            "a tie is not enough",
        ),
        (model("a", 1, escape=[0]), model("b", 1, seen=range(5)), True, "On 15 held-out"),
        (model("a", 1), model("b", 0.5, seen=range(12)), True, "On all 20"),
        (model("a", 1), model("b", 1, seen=range(12)), False, "a tie is not enough"),
        (model("a", 1, covers=True), model("b", 1, seen=range(12)), True, "On all 20"),
        (model("a", 1, folds=0.7), model("b", 0.8, seen=range(20), folds=0.9), False, "0.700"),
        (model("a", 1, folds=0.9), model("b", 0.8, seen=range(20), folds=0.7), True, "On all"),
        (model("a", 1, folds=0.7), model("b", 0.9, seen=range(20)), False, "cross-validation"),
        (model("a", 1, folds=0.7, limits="new"), model("b", 0.9, seen=range(20)), True, "On all"),
        (model("a", 0.9, escape=[0]), model("b", 0.3, faults=()), True, "adds burr, crack"),
        (model("a", 0.8, escape=[0]), model("b", 0, invalid=range(20)), True, "0.800 against"),
        (model("a", 0.9, escape=[0]), model("b", 0.8, invalid=[0]), True, "it passes 0 and"),
        (
            model("a", 0.9, escape=[0]),
            model("b", 0.5, faults=("crack",), escape=[1, 3, 5]),
            False,
            "it passes 1 and the champion 0",
        ),
    ],
)
def test_the_rules(new, old, wins, words):
    promote, reason = contest(new, old, TEST, lambda each, rows: each.judge(rows))
    assert promote == wins and words in reason


def test_the_life_of_a_champion(bench):
    rig, first = bench, bench.summary
    assert first["promoted"] and "first model" in first["decision"]

    new_fault = rig.add("gear_error", 10)
    second = rig.run()
    assert second["promoted"] and "adds gear_error" in second["decision"]
    assert rig.champion_id() == second["model_id"]
    differences = rig.sfd("diff", 1, "champion", "--json")
    assert differences.status == 1
    assert len(set(map(str, new_fault)) & {row["file"] for row in differences.rows}) >= 8
    assert rig.sfd("diff", 2, "champion", *new_fault).status == 0

    assert rig.sfd("rollback", "--json").json["version"] == 1
    again = rig.run()
    assert not again["promoted"] and "by hand" in again["decision"]
    assert rig.champion_id() == first["model_id"]
    assert "no earlier champion" in rig.sfd("rollback").err
    assert "no version 9" in rig.sfd("promote", 9).err

    rig.sfd("promote", 2)
    assert [row["champion"] for row in rig.models()] == [False, True, False]
    assert rig.sfd("rollback", "--json").json["version"] == 1


def test_an_alias_that_is_moved_in_mlflow_stays_until_the_data_changes(bench):
    bench.add("gear_error", 10)
    assert bench.run("--seed", 1)["promoted"]
    bench.client.set_registered_model_alias(bench.store.name, "champion", "1")
    for options in ((), ("--seed", 1)):
        assert "by hand stands" in bench.run(*options)["decision"]
    names = [run.info.run_name for run in bench.mlflow_runs()]
    assert names == ["★ champion v1 auto", "v2 auto", "v3 auto", "v4 auto"]
    bench.add("gear_error")
    assert bench.run()["promoted"]


def test_without_a_test_set_corrected_labels_still_reach_the_champion(rig, tmp_path):
    wrong = rig.add("normal", 5, "broken_tooth")
    rig.run("--test-size", 0)
    rig.sfd("promote", 1)  # such labels may leave it below the quality floor
    for path in wrong:
        path.rename(rig.folder / "broken_tooth" / path.name)
    final = rig.run("--export", tmp_path / "final.sfd")
    assert final["f_measure"] is None and final["promoted"] and "On all 35" in final["decision"]
    assert rig.champion_id() == Diagnoser.load(tmp_path / "final.sfd").model_id
    verdicts = rig.sfd("diagnose", rig.folder / "broken_tooth", "--json").rows
    assert {row["verdict"] for row in verdicts} == {"faults"}


@pytest.mark.parametrize("options", [(), ("--test-size", 0)])
def test_a_useless_first_model_is_not_promoted(rig, options):
    rig.shuffle_labels()
    answer = rig.sfd("run", rig.folder, *options)
    assert answer.status == 0 and answer.out.startswith("WARNING: This model ")
    model = Training.all(rig.store)[0].load("optimal_threshold", Diagnoser)
    assert answer.out.splitlines()[0] == f"WARNING: {model.cross_validation.warning}"
    assert [row["champion"] for row in rig.models()] == [False]
    assert "sfd models" in rig.sfd("diagnose", rig.folder).err


def test_a_champion_that_cannot_judge_the_new_sensors_is_replaced(bench):
    bench.materialize("diagnoses")
    for path in sorted(bench.folder.glob("*/*.wav"))[1:]:
        path.unlink()
    for label in ("normal", "broken_tooth", "misalignment"):
        bench.add(label, 10, change=lambda samples: np.vstack([samples, samples[:, ::-1]]))
    summary = bench.run()
    assert summary["promoted"] and "the champion's 0.000" in summary["decision"]


def test_a_tighter_alarm_limit_counts_in_the_report_but_not_in_the_contest(bench):
    tested = Training.all(bench.store)[0].load("test_split", FeatureTable).recordings
    good = [bench.folder / file for file in tested.query("faults == 'normal'")["file"]]
    rows = bench.sfd("diagnose", *good, "--json").rows
    loudest = max(row["levels"][0]["rms"] for row in rows)
    with (bench.folder / "dataset.toml").open("a") as setup:
        setup.write(f"[limits]\nrms = {{alarm = {0.999 * loudest}}}\n")
    bench.add("normal")
    summary = bench.run()
    assert summary["promoted"] and summary["metrics"]["false_reject_rate"] > 0


def test_a_choice_by_hand_during_a_run_stands(bench):
    rig = bench
    rig.run("--seed", 1)
    rig.sfd("promote", 2)
    registry = Registry(rig.home, rig.store.name)
    late = registry.client.create_model_version(rig.store.name, registry.version(1).source)
    assert not registry.carry_out(Decision(True, "Better.", against=1), late).promote
    assert registry.champion().version == 2
