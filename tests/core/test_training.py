import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from sfd_core import Recording, SfdError, preset, train
from sfd_core.data.cache import Cache
from sfd_core.data.simulation.final_drive import COMPOUNDS, FAULTS, write_dataset
from sfd_core.drivetrain.stages import Gears

pytestmark = pytest.mark.slow  # nearly each of these trains a model


def named(model, recordings):
    return [tuple(model.diagnose(recording).faults) for recording in recordings]


def verdicts(model, recordings):
    return [model.diagnose(recording).verdict for recording in recordings]


def test_compounds_are_found_after_learning_from_singles(learnt, new_units):
    def exact(sets):
        return np.mean(
            [n == tuple(sorted(s)) for s in sets for n in named(learnt[0], new_units(s, 8))]
        )

    assert exact([(fault,) for fault in FAULTS]) >= 0.95
    assert exact(COMPOUNDS) >= 0.7
    assert verdicts(learnt[0], new_units((), 20)).count("pass") >= 19


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_was_never_taught_does_not_pass(learnt, refit, new_units, fault):
    model = refit(learnt[1].select(learnt[1].recordings["faults"] != fault))
    assert "pass" not in verdicts(model, new_units((fault,), 6))


@pytest.mark.parametrize("faults", [FAULTS, ("crack", "burr"), ("burr",)])
@pytest.mark.parametrize("units", [1, 5])
def test_lopsided_sets_neither_reject_the_healthy_nor_ship_the_bad(
    learnt, refit, new_units, faults, units
):
    labels = learnt[1].recordings["faults"]
    few = labels.isin(faults) & (labels.groupby(labels).cumcount() < units)
    model = refit(learnt[1].select(few | (labels == "normal")))
    assert verdicts(model, new_units((), 10)).count("pass") >= 9
    assert "pass" not in verdicts(model, new_units(("burr",), 5))
    assert any("Fewer than 5" in note for note in model.notes) == (units < 5)


def test_a_larger_budget_buys_tighter_limits(learnt, refit):
    strict, loose = (refit(learnt[1], false_reject_budget=share) for share in (0.001, 0.2))
    limits = [[each.limit for each in m.inspector.parts.detectors] for m in (loose, strict)]
    assert np.all(np.less_equal(*limits)) and np.any(np.less(*limits))
    assert all(loose.thresholds[fault] <= strict.thresholds[fault] for fault in FAULTS)


def test_faults_that_never_occur_apart_are_reported(learnt, refit, new_units):
    table = learnt[1]
    model = refit(replace(table, recordings=table.recordings.replace({"burr": "burr+dirt"})))
    assert model.inseparable == (("burr", "dirt"),)
    assert named(model, new_units(("burr",))) == [("burr", "dirt")]


@pytest.fixture(scope="module")
def with_compounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compounds") / "set"
    return write_dataset(folder, units=8, compound_units=4, seconds=0.6)


@pytest.mark.parametrize("name", ["auto", "psbelm", "hmlc"])
def test_test_recordings_have_no_say_in_the_model(with_compounds, tmp_path, name):
    table = train(with_compounds, preset(name))[1]
    folder = shutil.copytree(with_compounds, tmp_path / "set")
    table.recordings[["file", "faults", "unit", "rpm", "split"]].to_csv(
        folder / "labels.csv", index=False
    )
    before = train(folder, preset(name))[0]
    other = write_dataset(tmp_path / "other", units=3, compound_units=3, seconds=0.7, seed=1)
    tested = table.split("test").recordings
    for file, stranger in zip(tested["file"], sorted(other.glob("*/*.wav")), strict=False):
        shutil.copy(stranger, folder / file)
    assert train(folder, preset(name))[0].model_id == before.model_id
    assert not before.has_seen(tested).any()
    assert before.has_seen(table.split("train").recordings).all()
    assert (max(map(len, before.label_sets)) > 1) == (name == "auto")
    assert name == "auto" or len(set(before.thresholds.values())) == 1


@pytest.mark.parametrize(
    ("gears", "rpm", "lacks"),
    [(False, False, ["rpm", "gear_pairs"]), (False, True, ["gear_pairs"]), (True, False, [])],
)
def test_it_works_without_geometry_and_says_what_it_lacks(
    singles, tmp_path, new_units, gears, rpm, lacks
):
    folder = shutil.copytree(singles, tmp_path / "set")
    sheet = pd.read_csv(folder / "labels.csv").groupby("faults").head(8)
    sheet.drop(columns=[] if rpm else "rpm").to_csv(folder / "labels.csv", index=False)
    if not gears:
        (folder / "dataset.toml").unlink()
    cache = Cache(tmp_path / "cache")
    model = train(folder, preset(test_size=0), cache)[0]
    assert model.extractor.drivetrain.stages == (Gears(11, 41),) * gears
    assert [note.split()[1] for note in model.notes if note.startswith("Without")] == lacks
    assert named(model, new_units(("misalignment",), 3)) == [("misalignment",)] * 3
    if gears or rpm:
        assert model.extractor.speed.rpm_range == pytest.approx((1200, 1200), rel=0.02)
        assert model.diagnose(new_units(())[0], rpm=9000).verdict == "invalid"
    else:
        assert model.extractor.speed is None
    pd.read_csv(folder / "labels.csv")[3:].to_csv(folder / "labels.csv", index=False)
    assert train(folder, preset(test_size=0), cache)[1].computed == 0


def test_it_works_on_a_machine_without_gears(tmp_path):
    rng = np.random.default_rng(0)

    def unit(knock):
        samples = rng.normal(size=8000)
        samples[::333] += knock
        return Recording(samples, 8000)

    for label, knock in (("normal", 0), ("pit", 8)):
        (tmp_path / label).mkdir()
        for number in range(8):
            soundfile.write(
                tmp_path / label / f"{number}.wav", unit(knock).samples[0], 8000, "FLOAT"
            )
    model = train(tmp_path, preset(test_size=0))[0]
    assert [note.split()[1] for note in model.notes] == ["rpm", "gear_pairs"]
    assert verdicts(model, [unit(0), unit(8)]) == ["pass", "faults"]


def test_one_mistyped_speed_costs_one_recording(singles, tmp_path):
    folder = shutil.copytree(singles, tmp_path / "set")
    sheet = pd.read_csv(folder / "labels.csv").groupby("faults").head(4).reset_index(drop=True)
    sheet.loc[0, "rpm"] = 12
    sheet.to_csv(folder / "labels.csv", index=False)
    model, table = train(folder, preset(test_size=0))
    assert model.extractor.drivetrain.stages == (Gears(11, 41),)
    assert table.rejected["file"].tolist() == [sheet["file"][0]]


@pytest.mark.parametrize(
    ("name", "keep", "message"),
    [("hmlc", "normal", "no faulty.*use auto"), ("auto", "crack", "no healthy")],
)
def test_a_preset_says_which_units_it_lacks(learnt, refit, name, keep, message):
    with pytest.raises(SfdError, match=message):
        refit(learnt[1].select(learnt[1].recordings["faults"] == keep), name=name)


def test_a_class_that_sounds_healthy_is_reported_and_rejects_no_healthy_unit(
    learnt, refit, new_units
):
    table = learnt[1].select(learnt[1].recordings["faults"].isin(["normal", "crack"]))
    table.recordings.loc[
        table.recordings.index[table.recordings["faults"] == "normal"][:12], "faults"
    ] = "paint"
    model = refit(table)
    assert any(note.startswith("paint cannot be told from healthy") for note in model.notes)
    assert verdicts(model, new_units((), 10)).count("pass") >= 9


def test_shuffled_labels_give_a_warning(learnt, refit):
    table = learnt[1].select(np.arange(len(learnt[1])) % 2)
    table.recordings["faults"] = np.random.default_rng(0).permutation(table.recordings["faults"])
    assert "Do not use it" in refit(table).cross_validation.warning
    assert learnt[0].cross_validation.warning == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "best"}, "no preset 'best'"),
        ({"test_size": 1}, "test size"),
        ({"test_size": float("nan")}, "test size"),
        ({"seed": -1}, "seed"),
        ({"false_reject_budget": 5}, "between 0 and 1"),
        ({"name": "hmlc", "false_reject_budget": 0.1}, "use auto"),
        ({"families": ("entropi",)}, "no feature family 'entropi'"),
        ({"scorer": "calibratd"}, "scorer cannot be 'calibratd'.*'calibrated' or 'fused'"),
        ({"threshold_search": "swarm"}, "threshold_search cannot be"),
        ({"wavelets": ("morl",)}, "not a discrete wavelet"),
        ({"levels": 3}, "levels cannot be 3"),
        ({"n_hidden": 2.5}, "n_hidden cannot be"),
        ({"worst_share": 0}, "worst_share cannot be"),
        ({"hidden": 3}, "no setting 'hidden'"),
    ],
)
def test_bad_settings_are_named(singles, options, message):
    with pytest.raises(SfdError, match=message):
        train(singles, preset(**options))


def test_real_recordings_at_a_speed_that_was_never_trained(shared, refit):
    table = train(shared / "data/phm09/spur", preset(test_size=0))[1]
    unseen = table.recordings["rpm"] == 2400
    found = refit(table.select(~unseen)).diagnose_table(table.select(unseen))
    labels = table.recordings["faults"][unseen]
    assert (
        sum(("+".join(d.faults) or "normal") == f for d, f in zip(found, labels, strict=True)) >= 15
    )


def test_a_real_bearing_rig_is_given_no_gears(shared, tmp_path):
    ims = shared / "data/ims"
    sheet = pd.read_csv(ims / "labels.csv")
    early = sheet[sheet["number"] <= 200]
    for file in early["file"]:
        shutil.copy(ims / file, tmp_path)
    early.to_csv(tmp_path / "labels.csv", index=False)
    drawing = [(ims / name).read_text("utf-8") for name in ("dataset.toml", "parts.toml")]
    (tmp_path / "dataset.toml").write_text("\n".join(drawing), encoding="utf-8")
    model = train(tmp_path, preset(test_size=0))[0]
    found = [model.diagnose_file(ims / f, rpm=2000) for f in sheet.query("faults == 'outer'").file]
    assert model.extractor.drivetrain.stages == ()
    assert "invalid" not in [each.verdict for each in found]
    assert np.mean([each.faults == ["outer"] for each in found]) >= 0.75


def test_a_real_gearbox_keeps_its_stated_speed(shared):
    table = train(shared / "data/gearbox", preset(test_size=0))[1]
    assert table.to_frame()["measured rpm"].to_numpy() == pytest.approx(1800)


def test_families_that_all_need_what_is_unknown_are_refused(tmp_path):
    (tmp_path / "normal").mkdir()
    for number in range(3):
        noise = np.random.default_rng(number).normal(0, 0.1, 4000)
        soundfile.write(tmp_path / "normal" / f"{number}.wav", noise, 4000, "FLOAT")
    with pytest.raises(SfdError, match="need a speed or tooth counts"):
        train(tmp_path, preset(families=("gear averages",), test_size=0))
