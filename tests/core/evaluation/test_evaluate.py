import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from sfd_core.errors import DatasetError
from sfd_core.evaluation import breakdowns
from sfd_core.evaluation.evaluate import evaluate, evaluate_dataset

A, B = "$a$", "<b>"


def relabelled(two_faults, *cases):
    """Evaluate (signal's true state, label given, unit) cases; None is an unreadable file."""
    _, model, features = two_faults
    train = features.split("train")
    rows = [train.recordings["faults"].eq(state or "normal").idxmax() for state, _, _ in cases]
    states, labels, units = map(list, zip(*cases, strict=True))
    files = [f"{number}.wav" for number in range(len(cases))]
    recordings = train.recordings.loc[rows].reset_index(drop=True)
    recordings = recordings.assign(file=files, faults=labels, unit=units, group=units)
    broken = pd.isna(states)
    table = replace(train, recordings=recordings, windows=[train.windows[row] for row in rows])
    rejected = recordings[broken].assign(problem="the file is empty")
    return evaluate(model, replace(table.select(~broken), rejected=rejected))


@pytest.fixture(scope="module")
def mixed(two_faults):
    return relabelled(
        two_faults,
        ("normal", "normal", "good"),
        (A, "normal", "rejected"),
        ("normal", A, "retested"),
        (A, A, "retested"),
        (A, f"{A}+{B}", "half found"),
        (B, "rust", "untaught"),
        (A, "", "unlabelled"),
        (None, "normal", "good but unreadable"),
        (None, B, "bad and unreadable"),
    )


def test_each_recording_gets_its_outcome(mixed):
    outcomes = [
        "exact",
        "false reject",
        "escape",
        "exact",
        "partial",
        "wrong",
        "invalid",
        "invalid",
    ]
    assert list(mixed.predictions["outcome"]) == outcomes


def test_rates_count_units_and_an_invalid_measurement_is_never_good_news(mixed):
    assert (mixed.escapes().count, mixed.escapes().units) == (0.5, 3)
    assert (mixed.false_rejects().count, mixed.false_rejects().units) == (2, 3)


def test_scores_match_a_count_by_hand(mixed):
    metrics = mixed.metrics()
    assert metrics["f_measure"] == pytest.approx(2 * 3 / (6 + 9))
    assert metrics["exact_match"] == 2 / 8
    assert metrics["simultaneous/recall"] == 0.5
    assert metrics["single/exact_match"] == pytest.approx(2 / 7)
    assert all(re.fullmatch("[a-z_/]+", name) for name in metrics)
    counts = mixed.per_fault()[["recordings", "missed", "false_alarms"]]
    assert counts.loc[[A, B, "rust"]].to_numpy().tolist() == [[3, 1, 1], [2, 2, 1], [1, 1, 0]]


def test_the_headline_gives_the_answer_and_what_qualifies_it(mixed):
    text = " ".join(mixed.headline())
    assert text.startswith("0.5 of 3 faulty units would ship")
    assert "2 of 3 good units would be rejected" in text
    assert "trained or tuned on 8 of these 8" in text
    assert "2 of 8 measurements are invalid" in text
    assert "never taught: rust" in text
    assert json.loads(json.dumps(mixed.summary(), allow_nan=False))["split_by_unit"] is True


def test_calibration_sets_probabilities_against_what_was_there(mixed):
    bins = mixed.calibration()
    assert bins["count"].sum() == 12
    sure = bins[bins["probability"] > 0.5]
    assert (sure["observed"] * sure["count"]).sum() / sure["count"].sum() == 0.5


def test_confusion_accounts_for_every_recording(mixed):
    table = breakdowns.confusion(mixed, limit=30)
    assert list(table.index) == ["normal", A, B, "rust", f"{A}+{B}"]
    assert table.loc["normal", "counts"] == [1, 1, 0, 0, 0, 0, 0, 1]
    assert list(table["counts"].map(sum)) == list(table["total"])


def test_escapes_lead_the_mistakes_and_a_near_miss_needs_a_close_probability(mixed):
    assert breakdowns.mistakes(mixed)["outcome"].iloc[0] == "escape"
    for gap, near in (0.05, ["4.wav"]), (0.2, []):
        probabilities = mixed.probabilities.copy()
        probabilities.loc[4, B] = mixed.diagnoser.thresholds[B] - gap
        mistakes = breakdowns.mistakes(replace(mixed, probabilities=probabilities))
        assert list(mistakes["file"][mistakes["near"]]) == near


def test_conditions_are_cut_by_level_or_into_quarters(two_faults):
    _, model, features = two_faults
    evaluation = evaluate(model, features)
    count = len(features)
    conditions = {
        "load": ["100", "60", "", "60"] * (count // 4),
        "oil": [str(number) for number in range(count)],
        "remark": [f"text {number}" for number in range(count)],
        "bench": "one",
    }
    tables = breakdowns.by_condition(replace(evaluation, conditions=pd.DataFrame(conditions)))
    assert {name: list(table["level"]) for name, table in tables.items()} == {
        "load": ["60", "100", "not given"],
        "oil": ["0 to 9", "10 to 19", "20 to 29", "30 to 39"],
    }


def test_a_combination_is_verified_only_by_a_judged_recording_of_it(two_faults):
    both = f"{A}+{B}"
    assert relabelled(two_faults, (A, A, "a"), (None, both, "b")).unverified_combinations() == [
        both
    ]
    assert relabelled(two_faults, (both, both, "a")).unverified_combinations() == []


def test_without_a_test_set_nothing_is_claimed(two_faults):
    _, model, features = two_faults
    evaluation = evaluate(replace(model, cross_validation=None), features.split("none"))
    assert evaluation.metrics() == {"recordings": 0, "units": 0}
    assert "not known" in evaluation.summary()["headline"][0]


def test_another_data_set_is_scored_with_its_broken_files_and_without_units(two_faults, tmp_path):
    folder, model, features = two_faults
    copy = shutil.copytree(folder, tmp_path / "copy")
    sheet = pd.read_csv(copy / "labels.csv")[["file", "faults"]]
    sheet.to_csv(copy / "labels.csv", index=False)
    (copy / features.split("test").recordings["file"][0]).write_bytes(b"")
    summary = evaluate_dataset(model, copy).summary()
    assert (summary["recordings"], summary["seen"]) == (40, len(features.split("train")))
    assert summary["invalid_rate"] == 1 / 40
    assert summary["split_by_unit"] is False
    assert "do not all name their unit" in " ".join(summary["headline"])

    sheet.assign(faults="").to_csv(copy / "labels.csv", index=False)
    with pytest.raises(DatasetError, match="label"):
        evaluate_dataset(model, copy)
