"""Models of healthy units alone, on machines that are more than gear pairs in series."""

import numpy as np
import pytest

from sfd_core import Diagnoser, Recording, SfdError, preset, train
from sfd_core.data.limits import Limits
from sfd_core.data.measurement import Stretch
from sfd_core.data.setup import read_setup
from sfd_core.data.simulation import planetary
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.stages import Planetary
from sfd_core.features.signal import Signal
from sfd_core.features.speed.resolve import SpeedPlan
from tests.core.transmissions import (
    RATE,
    RPM,
    TIME,
    knocks,
    mesh,
    noisy,
    pulses,
    shaft_turns,
    write,
)


def healthy_only(folder):
    return train(folder, preset(test_size=0))[0]


def found(model, samples):
    return [each.part for each in model.diagnose(Recording(samples, RATE), rpm=RPM).findings]


@pytest.fixture(scope="module")
def reducer(tmp_path_factory):
    folder = planetary.write_dataset(
        tmp_path_factory.mktemp("p") / "set", units=8, compound_units=0
    )
    sheet = (folder / "labels.csv").read_text(encoding="utf-8").splitlines()
    kept = [sheet[0], *(row for row in sheet if ",normal," in row)]
    (folder / "labels.csv").write_text("\n".join(kept), encoding="utf-8")
    healthy_only(folder).save(folder / "model.sfd")
    return Diagnoser.load(folder / "model.sfd")


@pytest.mark.parametrize(
    "faults",
    [
        [],
        ["sun_tooth"],
        ["planet_tooth"],
        ["ring_tooth"],
        ["planet_bearing"],
        ["planet_tooth", "sun_tooth"],
    ],
)
def test_a_planetary_fault_is_named_untaught(reducer, faults):
    rng, severities = np.random.default_rng(7), dict.fromkeys(faults, 1.4)
    units = [planetary.simulate_recording(faults, rng, severities=severities) for _ in range(3)]
    assert [reducer.diagnose(each).faults for each in units] == [faults] * 3


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("stage", [Planetary(22, 29, 80, 3), Planetary(21, 31, 83, 4)])
def test_the_speed_is_tracked_where_the_mesh_line_vanishes(stage, side):
    rng = np.random.default_rng(0)
    turns, places = shaft_turns(rng), np.arange(stage.planets)[:, None] / stage.planets
    carrier = turns * stage.sun / (stage.sun + stage.ring)
    path = (1 + np.cos(2 * np.pi * (side * carrier + places))) ** 3
    tones = sum(np.cos(2 * np.pi * k * stage.ring * (carrier + places)) for k in range(1, 5))
    window = Stretch(noisy(rng, (path * tones).sum(axis=0), level=3), None, RATE, RPM)
    angle = SpeedPlan(None).resolve(window, Signal(window.vibration), None, Drivetrain((stage,)))
    error = angle.turns - np.interp(angle.positions, np.arange(len(TIME)), turns)
    assert error.std() < 0.002


BELTED = """
stages = [
    {pulleys = [100, 125], length = 900},
    {gears = [21, 34, 53]},
    {gears = [29, 17], from = 2},
]
tacho = {channel = 2, pulses_per_rev = 4}
[[orders]]
name = "vanes"
shaft = 4
order = 5
[[orders]]
name = "whirl"
order = [0.44, 0.52]
[[orders]]
name = "motor"
hz = 100
"""


def belted(rng, idler=0, belt=0, vanes=0.1, whirl=0, motor=0.1, creep=None):
    """The belt creeps by another share in each unit."""
    turns = shaft_turns(rng)
    second = turns * 100 / 125 * (1 - (creep or rng.uniform(0.005, 0.02)))
    rounds = turns * np.pi * 100 / 900 * 0.99
    lines = [(5 * 29 / 17 * second, vanes), (0.48 * turns, whirl), (100 * TIME, motor)]
    lines += [(k * rounds, belt) for k in range(1, 5)]
    samples = mesh(rng, 21 * second, 21, 53) + mesh(rng, 29 * second, 29, 17)
    samples += knocks(21 / 34 * second, idler)
    samples += sum(np.sqrt(2) * rms * np.sin(2 * np.pi * phase) for phase, rms in lines)
    return np.vstack([noisy(rng, samples), pulses(turns, 4)])


@pytest.fixture(scope="module")
def accessories(tmp_path_factory):
    return healthy_only(write(tmp_path_factory.mktemp("belted"), BELTED, belted, count=16))


@pytest.mark.parametrize(
    ("damage", "parts"),
    [
        ({}, []),
        ({"idler": 3, "creep": 0.03}, ["stage2.idler1.tooth"]),
        ({"belt": 0.2}, ["stage1.belt"]),
        ({"vanes": 0.6}, ["vanes.level"]),
        ({"whirl": 0.2}, ["whirl.level"]),
        ({"motor": 0.6}, ["motor.level"]),
    ],
)
def test_each_part_is_found_behind_a_creeping_belt(accessories, damage, parts):
    assert found(accessories, belted(np.random.default_rng(1), **damage)) == parts


@pytest.mark.parametrize(
    ("key", "rms"),
    [("Vanes", 0.5), ("motor", 0.12), ("whirl", 0.3), ("stage2.mesh", 0.5**0.5)],
)
def test_a_limit_holds_the_true_rms_of_its_order(accessories, key, rms):
    samples = belted(np.random.default_rng(2), vanes=0.5, motor=0.12, whirl=0.3 * (key == "whirl"))
    for alarm, is_over in (0.85 * rms, True), (1.15 * rms, False):
        model = accessories.with_limits(Limits.of({key: {"alarm": alarm, "channel": 1}}))
        result = model.diagnose(Recording(samples, RATE), rpm=RPM)
        assert [each.is_over for each in result.checks if each.name == key] == [is_over]
        assert any(each.cause == "alarm" for each in result.reasons) == is_over


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"rotor": {"alarm": 1}}, "needs a model that measures it"),
        ({"rms": {"alarm": 1, "channel": 2}}, "`channel` is 2, but the vibration is in channel 1"),
    ],
)
def test_a_limit_that_cannot_be_applied_is_refused(accessories, table, words):
    with pytest.raises(SfdError, match=words):
        accessories.with_limits(Limits.of(table))


@pytest.mark.parametrize(
    ("drawing", "order", "hz"),
    [
        ("stages = [{pulleys = [90, 140]}]\ntacho = {channel = 2}\n{shaft = 2, order = 9}", 5.6, 0),
        ("{order = [6.9, 7.1]}", 7 * 0.96, 0),  # the speed is only stated
        ("{hz = [95, 105]}", 0, 100),  # a harmonic of the mains
    ],
)
def test_a_limit_finds_its_order_where_that_is_uncertain(tmp_path, drawing, order, hz):
    def fan(rng, rms=0.05):
        turns = shaft_turns(rng)
        line = np.sqrt(2) * rms * np.sin(2 * np.pi * (order * turns + hz * TIME))
        samples = noisy(rng, line + 0.2 * np.sin(2 * np.pi * 50 * TIME) * bool(hz))
        return np.vstack([samples, *[pulses(turns, 1)] * ("tacho" in drawing)])

    head, _, entry = drawing.rpartition("\n")
    setup = f"{head}\norders = [{{name = 'a', {entry[1:]}]\nlimits = {{a = {{alarm = 0.5}}}}"
    model, rng = healthy_only(write(tmp_path, setup, fan)), np.random.default_rng(1)
    for _ in range(5):
        checks = model.diagnose(Recording(fan(rng, 0.7), RATE), rpm=RPM).checks
        assert [c.value for c in checks if c.name == "a"] == pytest.approx([0.7], rel=0.1)


def test_a_limit_on_an_order_that_has_moved_is_refused(accessories, tmp_path):
    setup = BELTED.replace("order = 5", "order = 9") + "[limits]\nvanes = {alarm = 1}"
    (tmp_path / "dataset.toml").write_text(setup, encoding="utf-8")
    with pytest.raises(SfdError, match="has moved vanes"):
        accessories.with_limits((edited := read_setup(tmp_path)).limits, edited.drivetrain)


def test_a_limit_above_the_recorded_band_is_refused_once_the_speed_is_known(tmp_path):
    setup = "tacho = {channel = 2}\norders = [{name = 'a', order = 200}]\nlimits.a.alarm = 1"
    write(
        tmp_path, setup, lambda r: np.vstack([noisy(r, 0 * TIME), pulses(shaft_turns(r), 1)]), rpm=0
    )
    with pytest.raises(SfdError, match="too high for a sample rate"):
        healthy_only(tmp_path)


TWINS = """bearings = [
    {name = "drive", bpfo = 3.58, channel = 1},
    {name = "fan", bpfo = 3.58, channel = 2},
]"""


def test_like_bearings_are_told_apart_by_their_sensors(tmp_path):
    def motor(rng, near=0, far=0):
        turns = shaft_turns(rng)
        slipping = 3.58 * turns + np.cumsum(rng.normal(0, 0.001, len(turns)))
        return noisy(rng, knocks(slipping, near), knocks(slipping, far))

    model, rng = healthy_only(write(tmp_path, TWINS, motor)), np.random.default_rng(1)
    assert found(model, motor(rng, 1.5, 0.7)) == ["drive.outer"]
    assert found(model, motor(rng, 0.7, 1.5)) == ["fan.outer"]
    assert sorted(found(model, motor(rng, 1.5, 1.5))) == ["drive.outer", "fan.outer"]


def test_a_stage_that_is_too_slow_leaves_the_others_watched(tmp_path):
    def gearbox(rng, chip=0):
        turns = shaft_turns(rng)
        return noisy(rng, mesh(rng, 37 * turns, 37, 29) + knocks(37 / 29 * turns, chip))

    setup = "stages = [{gears = [1, 60]}, {gears = [37, 29], from = 1}]"
    model = healthy_only(write(tmp_path, setup, gearbox))
    assert "too short to average stage 1" in " ".join(model.notes)
    assert found(model, gearbox(np.random.default_rng(1), 3)) == ["stage2.driven.tooth"]


@pytest.mark.parametrize(("starts", "wheel"), [(1, 8), (2, 15), (4, 27)])
def test_a_worm_drive_is_a_pair_of_gears(tmp_path, starts, wheel):
    def worm(rng, chip=0):
        turns = shaft_turns(rng)
        samples = mesh(rng, starts * turns, starts, wheel) + knocks(starts / wheel * turns, chip)
        return np.vstack([noisy(rng, samples), pulses(turns, 4)])

    setup = f"gear_pairs = [[{starts}, {wheel}]]\ntacho = {{channel = 2, pulses_per_rev = 4}}"
    model, rng = healthy_only(write(tmp_path, setup, worm, count=16)), np.random.default_rng(1)
    assert found(model, worm(rng)) == []
    assert "stage1.driven.tooth" in found(model, worm(rng, 15))
