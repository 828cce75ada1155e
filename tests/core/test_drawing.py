import re
import shutil

import numpy as np
import pandas as pd
import pytest

from sfd_core import SfdError, preset, train
from sfd_core.checking import check_dataset
from sfd_core.data.cache import Cache
from sfd_core.data.simulation import planetary
from tests.core.transmissions import mesh, noisy, pulses, shaft_turns, write

PAIRS = "gear_pairs = [[23, 47], [19, 31]]\n"
TACHO = "[tacho]\nchannel = 2\npulses_per_rev = 20\n"


def two_stages(rng, tacho=True, stripes=20, tacho_order=1, second=1):
    turns = shaft_turns(rng)
    both = mesh(rng, 23 * turns, 23, 47) + second * mesh(rng, 23 / 47 * 19 * turns, 19, 31)
    return np.vstack([noisy(rng, both), *[pulses(tacho_order * turns, stripes)] * tacho])


def problems(folder):
    return [each for each in check_dataset(folder) if each.file == "dataset.toml"]


@pytest.mark.parametrize("tacho", [True, False])
def test_a_true_drawing_is_confirmed(tmp_path, tacho):
    assert problems(write(tmp_path, PAIRS + TACHO * tacho, lambda r: two_stages(r, tacho))) == []


@pytest.mark.parametrize("tacho", [True, False])
@pytest.mark.parametrize(
    "typed",
    [
        [[19, 31], [23, 47]],
        [[23, 48], [19, 31]],
        [[22, 47], [19, 31]],
        [[23, 47], [19, 32]],
        [[23, 74], [19, 31]],
        [[23, 57], [19, 31]],
        [[23, 47], [31, 19]],
    ],
)
def test_wrong_teeth_stop_the_training_and_the_right_ones_are_named(tmp_path, typed, tacho):
    write(tmp_path, f"gear_pairs = {typed}\n" + TACHO * tacho, lambda r: two_stages(r, tacho))
    (found,) = problems(tmp_path)
    assert found.severity == "error"
    assert found.fix.startswith(f"They fit `{PAIRS.strip()}`")
    with pytest.raises(SfdError, match="does not fit the recordings"):
        train(tmp_path, preset(test_size=0))


@pytest.mark.parametrize(
    ("really", "fix"),
    [
        ({"stripes": 19}, "`pulses_per_rev = 19` in [tacho]"),
        ({"stripes": 10}, "`pulses_per_rev = 10` in [tacho]"),
        ({"stripes": 40}, "`pulses_per_rev = 40` in [tacho]"),
        ({"tacho_order": 23 / 47}, "`shaft = 2` in [tacho]"),
    ],
)
def test_a_wrong_tachometer_is_corrected(tmp_path, really, fix):
    (found,) = problems(write(tmp_path, PAIRS + TACHO, lambda rng: two_stages(rng, **really)))
    assert found.severity == "error"
    assert found.fix.startswith(f"They fit {fix}.")


@pytest.mark.parametrize(("rpm", "factor"), [(2000, "0.7"), (25, "60"), (447, "3.3")])
def test_wrong_speeds_are_refused_unless_a_tachometer_stands_in(tmp_path, rpm, factor):
    (found,) = problems(write(tmp_path / "a", PAIRS, lambda r: two_stages(r, False), rpm=rpm))
    assert found.severity == "error"
    assert f"`rpm` {factor}" in found.fix
    (found,) = problems(write(tmp_path / "b", PAIRS + TACHO, two_stages, rpm=rpm))
    assert found.severity == "warning"
    assert "times the stated `rpm`" in found.message


@pytest.mark.parametrize("tacho", [True, False])
def test_a_true_drawing_of_a_quiet_stage_trains_and_says_so(tmp_path, tacho):
    write(tmp_path, PAIRS + TACHO * tacho, lambda rng: two_stages(rng, tacho, second=0))
    notes = " ".join(train(tmp_path, preset(test_size=0))[0].notes)
    assert "the mesh of stage2 does not show at order 9.298" in notes
    assert "cannot be told" in notes


@pytest.mark.parametrize("tacho", [True, False])
@pytest.mark.parametrize("bars", [13, 26, 33, 38])
def test_an_undescribed_line_does_not_disprove_a_quiet_mesh(tmp_path, bars, tacho):
    def motor(rng):
        turns = shaft_turns(rng)
        hum = sum(np.cos(2 * np.pi * k * bars * turns + k * k) / k for k in (1, 2, 3))
        return np.vstack([noisy(rng, hum), *[pulses(turns, 20)] * tacho])

    write(tmp_path, "gear_pairs = [[23, 41]]\n" + TACHO * tacho, motor)
    assert [each.severity for each in problems(tmp_path)] == ["warning"]


def test_speeds_that_vary_are_not_blamed_on_the_teeth(tmp_path):
    def unit(rng):
        return noisy(rng, mesh(rng, 23 * shaft_turns(rng, rng.uniform(1000, 2000)), 23, 41))

    (found,) = problems(write(tmp_path, "gear_pairs = [[23, 41]]", unit))
    assert found.fix.startswith("They fit speeds that vary")


@pytest.mark.parametrize(
    ("teeth", "rpm", "words"),
    [
        ([41, 11], 1200, "[[11, 41]]"),
        ([13, 43], 1200, "[[11, 43]]"),
        ([11, 41], 1430, "`rpm` 0.8"),
        ([11, 41], 20, "`rpm` 60 times"),
    ],
)
def test_a_clear_mesh_is_enough_to_refuse_wrong_teeth_or_speeds(
    singles, tmp_path, teeth, rpm, words
):
    folder = shutil.copytree(singles, tmp_path / "set")
    sheet = pd.read_csv(folder / "labels.csv").groupby("faults").head(8)
    sheet.assign(rpm=rpm).to_csv(folder / "labels.csv", index=False)
    (folder / "dataset.toml").write_text(f"gear_pairs = [{teeth}]", encoding="utf-8")
    with pytest.raises(SfdError, match=re.escape(words)):
        train(folder, preset(test_size=0))


@pytest.mark.parametrize("seed", range(5))
def test_no_drawing_is_refused_on_noise(tmp_path, seed):
    teeth = np.random.default_rng(seed).integers(12, 70, (2, 2)).tolist()
    write(tmp_path, f"gear_pairs = {teeth}", lambda rng: noisy(rng, rng.normal(size=16_000)))
    assert [each.severity for each in problems(tmp_path)] == ["warning"]


def test_a_dead_tachometer_is_reported(tmp_path):
    write(tmp_path, PAIRS + TACHO, lambda r: np.vstack([two_stages(r, False), r.random(16_000)]))
    (found,) = problems(tmp_path)
    assert "no regular pulses" in found.message


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("planet = 34", "planet = 35"), ("ring = 90", "ring = 89"), ("sun = 22", "sun = 19")],
)
def test_a_planetary_stage_is_checked_too(tmp_path, typed, meant):
    folder = planetary.write_dataset(tmp_path / "set", units=2, compound_units=0)
    assert {each.severity for each in problems(folder)} <= {"note"}
    setup = planetary.setup_text().replace(meant, typed)
    (folder / "dataset.toml").write_text(setup, encoding="utf-8")
    assert f"`{meant}` in stage 1" in problems(folder)[0].fix


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("[[bearings]]\nbpfo = 89.6\nbpfi = 135.4", "`bpfo = 3.584`, `bpfi = 5.416`"),
        ("[[bearings]]\nbpfo = 89.6", "can only be Hz"),
        ("[[bearings]]\nbpfo = 3.585\nbpfi = 5.415\nbsf = 4.714", "`bsf = 2.36` would fit"),
        ("[[bearings]]\nbpfo = 3.585\nchannel = 2", "bearing 'a': `channel` is 2"),
        ("[[orders]]\norder = 200", "lies at 5,000 Hz"),
    ],
)
def test_what_cannot_be_is_refused(tmp_path, table, words):
    write(tmp_path, table + "\nname = 'a'", lambda rng: two_stages(rng, False), count=3)
    (found,) = problems(tmp_path)
    assert found.severity == "error"
    assert words in str(found)


def test_a_corrected_drawing_is_not_answered_from_the_cache(tmp_path):
    folder = write(tmp_path / "set", PAIRS.replace("47", "48") + TACHO, two_stages)
    cache = Cache(tmp_path / "cache")
    assert check_dataset(folder, cache) == check_dataset(folder, cache) != []
    (folder / "dataset.toml").write_text("rpm = 1500\n" + PAIRS + TACHO, encoding="utf-8")
    assert check_dataset(folder, cache) == []
