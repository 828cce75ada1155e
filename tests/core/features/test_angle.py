import numpy as np
import pytest

from sfd_core.data.machine_keys import Tacho
from sfd_core.data.measurement import Stretch
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import Mesh
from sfd_core.drivetrain.stages import Gears
from sfd_core.features.signal import Signal
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.discovery import find_speed, find_speeds
from sfd_core.features.speed.mesh import angle_from_mesh
from sfd_core.features.speed.resolve import SpeedPlan
from sfd_core.features.speed.tachometer import angle_from_tacho

RATE, TEETH = 12_000, 13


def meshes(*orders):
    return tuple(Mesh("stage", order, (("driving", 40), ("driven", 50))) for order in orders)


TIME = np.arange(2 * RATE) / RATE


def wandering_turns(rng):
    wander = 0.01 * np.sin(2 * np.pi * (rng.uniform(0.5, 2) * TIME + rng.random()))
    return rng.uniform(19.3, 20.7) * TIME + wander


def error_in_teeth(angle, turns):
    return TEETH * np.std(angle.turns - np.interp(angle.positions, np.arange(len(turns)), turns))


@pytest.mark.parametrize("seed", range(6))
def test_the_mesh_is_tracked_without_its_fundamental(seed):
    rng = np.random.default_rng(seed)
    turns = wandering_turns(rng)
    mesh = sum(np.cos(2 * np.pi * (k * TEETH * turns + rng.random())) for k in (2, 3, 5, 7))
    vibration = mesh + 2 * rng.normal(size=(2, len(TIME)))
    angle = angle_from_mesh(Signal(vibration), meshes(TEETH), 19 / RATE, 21 / RATE)
    assert error_in_teeth(angle, turns) < 0.005
    assert angle.mesh_ambiguity < 1


@pytest.mark.parametrize("ratio", [0.67, 0.8, 0.88, 1.13, 1.25, 1.3, 1.5, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_steady_mesh_at_another_speed_is_ambiguous_and_no_sweep(ratio, seed):
    rng = np.random.default_rng(seed)
    turns = 20 * ratio * TIME
    mesh = sum(np.cos(2 * np.pi * (k * TEETH * turns + rng.random())) for k in range(1, 9))
    window = Stretch(mesh + rng.normal(size=(1, len(TIME))), None, RATE, 1200)
    angle = SpeedPlan(None).resolve(
        window, Signal(window.vibration), None, Drivetrain((Gears(TEETH, 40),))
    )
    assert angle.mesh_ambiguity > 2


@pytest.mark.parametrize("harmonics", [(1, 2), (1, 2, 3), (2, 3, 5, 7), (1, 2, 3, 4, 5, 6)])
@pytest.mark.parametrize("seed", range(3))
def test_a_fraction_of_the_speed_is_not_taken_for_it(harmonics, seed):
    rng = np.random.default_rng(seed)
    turns = wandering_turns(rng)
    mesh = sum(np.cos(2 * np.pi * (k * TEETH * turns + rng.random())) for k in harmonics)
    signals = [Signal(mesh + rng.normal(size=(1, len(TIME)))) for _ in range(5)]
    assert find_speed(signals, meshes(TEETH)) == pytest.approx(np.diff(turns).mean(), rel=0.01)


@pytest.mark.parametrize("pulses", [1, 10])
@pytest.mark.parametrize("polarity", [1, -1])
def test_a_noisy_tachometer_gives_the_angle(pulses, polarity):
    rng = np.random.default_rng(1)
    turns = wandering_turns(rng)
    tacho = polarity * 5.0 * (turns * pulses % 1 < 0.1) + rng.normal(0, 0.1, len(TIME))
    angle = angle_from_tacho(tacho, pulses)
    assert error_in_teeth(angle, turns) < 0.02
    assert angle.turns_per_sample == pytest.approx(np.diff(turns).mean(), rel=1e-3)


@pytest.mark.parametrize("tacho", [np.zeros(9000), np.random.default_rng(0).normal(size=9000)])
def test_a_tachometer_without_pulses_is_not_followed(tacho):
    assert angle_from_tacho(tacho, 10) is None


@pytest.mark.parametrize("order", [1, 40, 200])
def test_resampling_makes_an_order_periodic(order):
    speed = 19.7 / RATE
    tone = np.cos(2 * np.pi * order * speed * np.arange(len(TIME)))
    turns = ShaftAngle.steady(speed, len(TIME)).resample(tone[None], 1, 640)[0, 1:-1]
    assert np.abs(turns - np.cos(2 * np.pi * order * np.arange(640) / 640)).max() < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_one_strong_harmonic_does_not_make_the_tracking_slip(seed):
    rng = np.random.default_rng(seed)
    turns = wandering_turns(rng)
    mesh = sum(
        a * np.cos(2 * np.pi * (k * TEETH * turns + rng.random()))
        for k, a in ((3, 0.2), (4, 0.2), (7, 1))
    )
    angle = angle_from_mesh(
        Signal(mesh + rng.normal(size=(1, len(TIME)))), meshes(TEETH), 19 / RATE, 21 / RATE
    )
    assert error_in_teeth(angle, turns) < 0.01


@pytest.mark.parametrize(("start", "end"), [(14, 28), (28, 14), (20, 22)])
@pytest.mark.parametrize("with_tacho", [False, True])
def test_a_sweep_is_followed(start, end, with_tacho):
    rng = np.random.default_rng(0)
    turns = start * TIME + (end - start) * TIME**2 / 4
    mesh = sum(np.cos(2 * np.pi * (k * TEETH * turns + rng.random())) for k in range(1, 6))
    tacho = np.tanh(9 * np.sin(2 * np.pi * turns)) if with_tacho else None
    window = Stretch(mesh + rng.normal(size=(1, len(TIME))), tacho, RATE, 30 * (start + end))
    angle = SpeedPlan(None).resolve(
        window, Signal(window.vibration), Tacho(2), Drivetrain((Gears(TEETH, 40),))
    )
    assert error_in_teeth(angle, turns) < 0.01
    assert angle.sweep == pytest.approx(abs(np.log(end / start)), rel=0.3)


@pytest.mark.parametrize(
    ("level", "source", "rpm"), [(0.1, "shaft harmonics", 1200), (0, "stated", 1270)]
)
def test_without_teeth_the_shaft_corrects_a_stated_speed(level, source, rpm):
    lines = level * sum(np.cos(2 * np.pi * k * 20 * TIME + k * k) for k in range(1, 9))
    window = Stretch(lines + np.random.default_rng(0).normal(size=(1, len(TIME))), None, RATE, 1270)
    angle = SpeedPlan(None).resolve(window, Signal(window.vibration), None, Drivetrain())
    assert (angle.source, angle.turns_per_sample * 60 * RATE) == (
        source,
        pytest.approx(rpm, rel=0.003),
    )


def gearless(turns, stated):
    rng = np.random.default_rng(0)
    lines = sum(np.cos(2 * np.pi * (k * turns + rng.random())) for k in range(1, 13))
    window = Stretch(lines + rng.normal(size=(1, len(TIME))), None, RATE, stated)
    return SpeedPlan(None).resolve(window, Signal(window.vibration), None, Drivetrain())


@pytest.mark.parametrize("ratio", [0.6, 0.8, 0.85, 0.9, 0.93, 1.08, 1.1, 1.15, 1.3])
def test_the_lines_of_another_shaft_do_not_overrule_a_stated_speed(ratio):
    rpm = gearless(30 * ratio * TIME, 1800).turns_per_sample * 60 * RATE
    assert 1800 / rpm == pytest.approx(1, abs=0.065)


@pytest.mark.parametrize(("start", "end"), [(24, 36), (36, 24), (28, 32)])
def test_a_sweep_is_followed_without_gears(start, end):
    angle = gearless(start * TIME + (end - start) * TIME**2 / 4, 1800)
    assert angle.sweep == pytest.approx(abs(np.log(end / start)), rel=0.3)


def test_a_harmonic_that_beats_with_another_mesh_is_not_followed():
    rng = np.random.default_rng(0)
    turns, other = 20 * TIME, (2 * TEETH - 0.25) / 5
    lines = {TEETH: 1, 2 * TEETH: 1, 3 * TEETH: 1, 4 * TEETH: 1, 5 * other: 20}
    mesh = sum(a * np.cos(2 * np.pi * (order * turns + rng.random())) for order, a in lines.items())
    vibration = mesh + rng.normal(size=(1, len(TIME)))
    assert (
        error_in_teeth(
            angle_from_mesh(Signal(vibration), meshes(TEETH, other), 19 / RATE, 21 / RATE), turns
        )
        < 0.02
    )


@pytest.mark.parametrize("silent", [slice(0, 3000), slice(-3000, None)])
def test_a_tachometer_that_misses_part_of_the_window_is_not_followed(silent):
    tacho = 5.0 * (20 * TIME % 1 < 0.1)
    assert angle_from_tacho(tacho, 1)
    tacho[silent] = 0
    assert angle_from_tacho(tacho, 1) is None


def test_too_few_engagements_give_no_speed():
    signals = [Signal(np.random.default_rng(0).normal(size=(1, 777)))]
    assert find_speeds(signals, meshes(7), 51_200) is None
