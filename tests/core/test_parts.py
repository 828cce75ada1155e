"""The default on a gearbox with bearings: from healthy units alone to every fault taught."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from sfd_core import Diagnoser, SfdError, preset, train
from sfd_core.data.simulation import demo
from sfd_core.data.simulation.gearbox import FAULTS, simulate_recording

CLEAR = [fault for fault in FAULTS if fault != "wear"]  # wear is much like a heavier load


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return demo.write_dataset(tmp_path_factory.mktemp("gearbox") / "set", units=8, compound_units=0)


@pytest.fixture(scope="module")
def table(folder):
    return train(folder, preset(test_size=0, synthetic_compounds=0))[1]


@pytest.fixture(scope="module")
def fit(table, refit):
    def without(*faults, stated=True):
        spec = table.extractor.spec
        setup = spec.setup if stated else replace(spec.setup, faults=())
        described = replace(
            table, extractor=replace(table.extractor, spec=replace(spec, setup=setup))
        )
        return refit(
            described.select(~table.recordings["faults"].isin(faults)), synthetic_compounds=500
        )

    return without


@pytest.fixture(scope="module")
def day_one(fit):
    return fit(*FAULTS)


@pytest.fixture(scope="module")
def taught(fit):
    return fit()


def unit(*faults, seed=0, size=1.3, **options):
    rng, severities = np.random.default_rng([7, seed]), dict.fromkeys(faults, size)
    return simulate_recording(faults, rng, **{"seconds": 1, "severities": severities} | options)


def parts(diagnosis):
    return {finding.part for finding in diagnosis.findings}


@pytest.mark.parametrize("fault", CLEAR)
def test_a_fault_that_was_never_recorded_is_named_by_its_part(day_one, fault):
    found = day_one.diagnose(unit(fault))
    assert found.faults == [fault]
    assert found.findings[0].part == FAULTS[fault]
    assert found.severity >= found.findings[0].severity > 4


@pytest.mark.parametrize("model", ["day_one", "taught"])
def test_several_faults_are_named_at_once_and_healthy_units_pass(request, model):
    model, faults = request.getfixturevalue(model), ["chip", "outer_race", "unbalance"]
    assert model.diagnose(unit(*faults)).faults == faults
    healthy = [
        model.diagnose(unit(seed=n, rpm=demo.SPEEDS[n % 3], load=60 + 4 * n)) for n in range(11)
    ]
    assert sum(each.verdict == "pass" for each in healthy) >= 10
    assert np.median([each.severity for each in healthy]) < 1.5


def test_a_model_of_healthy_units_says_what_it_cannot_know(day_one, tmp_path):
    assert "healthy units only" in " ".join(day_one.notes)
    assert day_one.cross_validation.false_reject_rate < 0.2
    assert np.isnan(day_one.cross_validation.escape_rate)
    day_one.save(tmp_path / "m.sfd")
    assert Diagnoser.load(tmp_path / "m.sfd").diagnose(unit("chip")) == day_one.diagnose(
        unit("chip")
    )


def test_labels_find_their_parts_and_an_untaught_fault_keeps_its_own(fit):
    model = fit("outer_race", stated=False)
    leans_on = {
        h.name: model.inspector.parts.detectors[h.detectors[0]].part
        for h in model.labeller.labels
        if h.detectors
    }
    assert all(leans_on[fault] == FAULTS[fault] for fault in ("chip", "crack", "unbalance"))
    alone, beside = model.diagnose(unit("outer_race")), model.diagnose(unit("outer_race", "chip"))
    assert (alone.verdict, parts(alone)) == ("unknown", {"input.outer"})
    assert beside.faults == ["chip"]
    assert parts(beside) >= {"input.outer", "stage1.driving.tooth"}


def test_more_units_allow_a_surer_verdict(day_one, taught):
    few, many = (model.diagnose(unit("chip")).probabilities["chip"] for model in (day_one, taught))
    assert 0.5 < few < 0.9 < many


@pytest.mark.parametrize("fault", ["chip", "outer_race", "unbalance"])
def test_severity_rises_with_the_damage_and_ignores_the_model(day_one, taught, fault):
    sizes = [0, 0.3, 0.6, 1, 1.5, 2.5]
    growing = [unit(fault, size=size, unit=3) for size in sizes]
    first, second = ([model.diagnose(r).severity for r in growing] for model in (day_one, taught))
    assert spearmanr(first, sizes).statistic > 0.9
    assert first[3:] == pytest.approx(second[3:], abs=3)


@pytest.mark.parametrize(("start", "end"), [(1200, 1800), (1800, 1200), (1470, 1530)])
def test_a_run_up_is_judged_by_a_model_of_steady_speeds(taught, start, end):
    assert taught.diagnose(unit(rpm=start, end_rpm=end)).verdict == "pass"
    assert taught.diagnose(unit("outer_race", rpm=start, end_rpm=end)).faults == ["outer_race"]


@pytest.mark.parametrize("stated", [1410, 1590, None])
def test_the_stated_speed_may_be_off_or_missing(taught, stated):
    found = taught.diagnose(replace(unit("outer_race"), rpm=stated))
    assert (found.faults, found.rpm) == (["outer_race"], pytest.approx(1500, rel=0.02))


def test_two_trained_speeds_reach_a_factor_of_1_6_and_no_farther(taught):
    near, far = taught.diagnose(unit("outer_race", rpm=2700)), taught.diagnose(unit(rpm=3300))
    assert "outer_race" in near.faults and "is outside the trained" in near.reason
    assert far.verdict == "invalid"


def healthy_set(folder, target, count, setup):
    sheet = pd.read_csv(folder / "labels.csv").query("faults == 'normal' and rpm == 1500")[:count]
    (target / "normal").mkdir()
    for file in sheet["file"]:
        shutil.copy(folder / file, target / "normal")
    (target / "dataset.toml").write_text(setup, encoding="utf-8")
    return train(target)[0]


def test_one_healthy_recording_is_enough(folder, tmp_path):
    model = healthy_set(folder, tmp_path, 1, f"rpm = 1500\n{demo.setup_text()}")
    assert model.diagnose(unit(load=60)).verdict == "pass"
    assert model.diagnose(unit("outer_race", size=2, load=60)).faults == ["outer_race"]


def test_without_a_description_it_says_what_rose(folder, tmp_path):
    model = healthy_set(folder, tmp_path, 8, "rpm = 1500")
    found = model.diagnose(unit("outer_race", size=2))
    assert found.verdict == "unknown"
    assert "repeated impacts, order 3.6" in found.reason or "order 3.5" in found.reason


def test_fixed_limits_are_in_physical_units(folder, tmp_path):
    limits = "[limits]\nvelocity_rms = {warning = 0.01}\npeak = {alarm = 0.01}"
    model = healthy_set(folder, tmp_path, 4, f"rpm = 1500\n{demo.setup_text()}{limits}")
    found = model.diagnose(recording := unit())
    assert found.verdict == "unknown"
    assert "alarm limit of 0.01" in found.reason and "mm/s, above its warning" in found.reason
    assert found.levels[1].rms == pytest.approx(recording.samples[1].std(), rel=0.01)
    tone = 9 * np.sqrt(2) * np.sin(2 * np.pi * 80 * np.arange(16_000) / 16_000)
    loud = model.diagnose(replace(recording, samples=recording.samples + tone))
    assert loud.levels[0].velocity_rms == pytest.approx(9 * 9806.65 / (2 * np.pi * 80), rel=0.01)
    (tmp_path / "dataset.toml").write_text(limits, encoding="utf-8")
    with pytest.raises(SfdError, match="add signal_unit"):
        train(tmp_path)


def test_hum_on_a_shaft_line_is_named_as_the_other_possible_cause(fit):
    model, recording = fit(*FAULTS, stated=False), unit(rpm=1500)
    hertz = 2 * model.diagnose(recording).rpm / 60
    hum = 0.05 * np.sin(2 * np.pi * hertz * np.arange(16_000) / recording.sample_rate)
    found = model.diagnose(replace(recording, samples=recording.samples + hum))
    assert "shaft1.misalignment" in parts(found) and "50 Hz mains hum" in found.reason


@pytest.mark.parametrize("weak", [[1], [2], [1, 2]])
def test_a_weak_mesh_means_too_light_a_load_and_no_wear_elsewhere(taught, weak):
    features, schema = taught.extractor.extract(taught.prepare(unit())), taught.extractor.schema
    assert taught.judge(features).verdict == "pass"
    for stage in weak:
        features.values[:, [each.part == f"stage{stage}.wear" for each in schema]] /= 10
    found = taught.judge(features)
    assert found.verdict == "invalid" and "check the load" in found.reason


def test_worn_teeth_seldom_pass_for_sound_ones_at_too_light_a_load(taught):
    """Not never: one worn unit in a hundred has the mesh levels of a sound one at 60 % load."""
    found = [taught.diagnose(unit("wear", seed=seed, load=20)).verdict for seed in range(20)]
    assert found.count("pass") <= 1
