from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from sfd_core import Diagnoser
from sfd_pipeline.tracking.promotion import Decision, contest
from sfd_pipeline.tracking.registry import Registry

TEST = pd.DataFrame({"file": list(map(str, range(20))), "faults": ["crack", "burr"] * 10})


def model(
    name, f_measure, *, faults=("crack", "burr"), seen=(), says="crack", covers=False, **outcomes
):
    """A model that is given by its results: `outcomes` lists files by what became of them."""
    outcome = {str(file): kind for kind, files in outcomes.items() for file in files}
    return SimpleNamespace(
        model_id=name,
        faults=faults,
        covers=lambda other: covers,
        has_seen=lambda rows: rows["file"].astype(int).isin(seen).to_numpy(),
        judge=lambda rows: SimpleNamespace(
            predictions=rows.assign(
                outcome=rows["file"].map(outcome), predicted=says, verdict=says
            ),
            metrics=lambda: {"f_measure": f_measure},
        ),
    )


@pytest.mark.parametrize(
    ("new", "old", "wins", "words"),
    [
        (model("a", 0.9), model("b", 0.9), True, "On 20 held-out"),
        (model("a", 0.89), model("b", 0.9), False, "0.890 against the champion's 0.900"),
        (model("a", 0.99, escape=[0]), model("b", 0.5), False, "1 faulty ones pass against 0"),
        (model("a", 1), model("a", 1), False, "same model"),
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
        (model("a", 1), model("b", 0.5, seen=range(12)), False, "Only 8 of the 20"),
        (model("a", 0.8, escape=[0]), model("b", 0, invalid=range(20)), True, "cannot judge 20"),
        (model("a", 0.9, escape=[0]), model("b", 0.8, invalid=[0]), True, "0 faulty ones pass"),
        (
            model("a", 0.9, escape=[0]),
            model("b", 0.5, faults=("crack",), escape=[1, 3, 5]),
            False,
            "more units with the champion's faults",
        ),
    ],
)
def test_the_rules(new, old, wins, words):
    promote, reason = contest(new, old, TEST, lambda each, rows: each.judge(rows))
    assert promote == wins and words in reason


def test_the_life_of_a_champion(rig):
    first = rig.run()
    assert first["promoted"] and "first model" in first["decision"]

    new_fault = rig.add("gear_error", 10)
    second = rig.run()
    assert second["promoted"] and "adds gear_error" in second["decision"]
    assert rig.champion_id() == second["model_id"]
    differences = rig.sfd("diff", 1, "champion", "--json")
    assert differences.status == 1
    assert set(map(str, new_fault)) <= {row["file"] for row in differences.rows}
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


def test_without_a_test_set_the_champion_stays_and_the_model_is_exported(rig, tmp_path):
    first = rig.run()
    final = rig.run(
        "--test-size", 0, "--false-reject-budget", 0.1, "--export", tmp_path / "final.sfd"
    )
    assert Diagnoser.load(tmp_path / "final.sfd").settings.false_reject_budget == 0.1
    assert final["f_measure"] is None and "no test set" in final["decision"]
    assert rig.champion_id() == first["model_id"]
    judged = rig.sfd("diagnose", rig.folder / "normal", "--model", tmp_path / "final.sfd", "--json")
    assert {row["model_id"] for row in judged.rows} == {final["model_id"]}


def test_a_champion_that_cannot_judge_the_new_sensors_is_replaced(rig):
    rig.run()
    for path in rig.folder.glob("*/*.wav"):
        path.unlink()
    for label in ("normal", "broken_tooth", "misalignment"):
        rig.add(label, 10, change=lambda samples: np.vstack([samples, samples[:, ::-1]]))
    summary = rig.run()
    assert summary["promoted"] and "cannot judge" in summary["decision"]


def test_a_choice_by_hand_during_a_run_stands(rig):
    rig.run()
    rig.run("--seed", 1)
    rig.sfd("promote", 2)
    registry = Registry(rig.home, rig.store.name)
    late = registry.client.create_model_version(rig.store.name, registry.version(1).source)
    assert not registry.carry_out(Decision(True, "Better.", against=1), late).promote
    assert registry.champion().version == 2
