"""No stopped or faulty machine passes, and no healthy one fails for what is not its doing."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import median_filter

from sfd_core import Diagnoser, Recording, preset, train

RATE = 12_000


@pytest.fixture(scope="module")
def model(learnt):
    return learnt[0]


@pytest.fixture(scope="module", params=["today's", "format 1"])
def any_model(request, model):
    stored = Path(__file__).with_name("stored") / "format-1-two-channels.sfd"
    return model if request.param == "today's" else Diagnoser.load(stored)


def changed(recording, change, *arguments):
    return replace(recording, samples=change(recording.samples.copy(), *arguments))


def gain(x, rng):
    return x * np.exp(rng.uniform(-4, 4, (rng.integers(1, 3), 1)))


def noise(x, rng):
    return x + rng.uniform(0, 0.5) * x.std() * rng.normal(size=x.shape)


def hum(x, rng):
    phase = 2 * np.pi * (rng.choice([50, 60]) + rng.normal(0, 0.03)) * np.arange(x.shape[1]) / RATE
    return x + 0.14 * x.std() * (np.sin(phase) + 0.3 * np.sin(3 * phase))


def knock(x, rng):
    at = rng.integers(x.shape[1] - 120)
    x[:, at : at + 120] += rng.uniform(3, 15) * x.std() * rng.normal(size=120)
    return x


def silence(x, rng):
    x[:, rng.integers(x.shape[1] // 2) :] *= 1e-3
    return x


def swap(x, rng):
    return x[::-1]


def length(x, rng):
    return np.tile(x, 3)[:, : rng.integers(x.shape[1] // 2, 3 * x.shape[1])]


def stopped(x, rng):
    white = np.fft.rfft(rng.normal(size=x.shape))
    coloured = np.fft.irfft(white / (20 + np.arange(white.shape[1])) ** rng.uniform(0, 1))
    return coloured * x.std() / coloured.std() * rng.choice([1 / 3, 1, 3])


@pytest.mark.parametrize("seed", range(12))
def test_no_faulty_or_stopped_machine_passes(any_model, new_units, seed):
    rng = np.random.default_rng(seed)
    fault = ("broken_tooth", "hard_point", "burr", "misalignment")[seed % 4]
    for recording in new_units((fault,))[0], changed(new_units(())[0], stopped, rng):
        for change in rng.choice([gain, noise, hum, knock, silence, swap, length], 2, False):
            recording = changed(recording, change, rng)
            assert any_model.diagnose(recording).verdict != "pass", change.__name__


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_no_machine(any_model, new_units, seed):
    found = any_model.diagnose(changed(new_units(())[0], stopped, np.random.default_rng(seed)))
    assert found.verdict == "invalid"
    assert "no machine is running" in found.reason


def test_a_housing_that_only_rings_is_no_machine(any_model, new_units):
    def ringing(x, rng):
        spectrum = np.abs(np.fft.rfft(x))
        floor = median_filter(spectrum, (1, 201))
        return np.fft.irfft(floor * np.fft.rfft(rng.normal(size=x.shape))) / x.shape[1] ** 0.5

    found = any_model.diagnose(changed(new_units(())[0], ringing, np.random.default_rng(0)))
    assert found.verdict == "invalid" and "no machine is running" in found.reason


def test_a_few_loud_windows_hold_a_long_recording(any_model, new_units):
    parts = [each.samples * (10 if at > 4 else 1) for at, each in enumerate(new_units((), 8))]
    found = any_model.diagnose(Recording(np.hstack(parts), RATE))
    assert (found.verdict, found.faults) == ("unknown", [])
    assert [each.when for each in found.reasons if each.cause == "level"] == ["from 10 to 16 s"]


@pytest.mark.parametrize("family", ["floor", "overall"])
def test_a_model_of_any_powers_watches_their_level(singles, new_units, family):
    model = train(singles, preset(test_size=0, families=(family,), synthetic_compounds=0))[0]
    assert model.diagnose(changed(new_units(("crack",))[0], np.multiply, 0.1)).verdict != "pass"


@pytest.mark.parametrize("factor", [0.1, 0.3, 3, 30])
def test_a_changed_gain_is_named(any_model, new_units, factor):
    found = any_model.diagnose(changed(new_units(())[0], np.multiply, factor))
    assert found.verdict == "invalid"
    assert "its gain" in found.reason


def test_a_loud_damaged_machine_is_no_bad_measurement(any_model, new_units):
    found = any_model.diagnose(changed(new_units(("broken_tooth",))[0], np.multiply, 8))
    assert found.faults == ["broken_tooth"]


def test_swapped_cables_are_named(any_model, new_units):
    healthy, faulty = (changed(new_units(faults)[0], swap, None) for faults in ((), ("crack",)))
    assert "look swapped" in any_model.diagnose(healthy).reason
    # Only today's models know how the channels differ on each kind of faulty unit.
    assert ("look swapped" in any_model.diagnose(faulty).reason) or not any_model.scope.floors.size


def test_too_light_a_load_hides_no_fault(any_model, new_units):
    light = [*new_units(("crack",), 4, load=20), *new_units(("burr",), 4, load=20)]
    assert "pass" not in {any_model.diagnose(recording).verdict for recording in light}


def test_a_short_crack_in_a_long_recording_is_named_with_its_time(any_model, new_units):
    parts = new_units((), 12)
    assert (
        any_model.diagnose(Recording(np.hstack([p.samples for p in parts]), RATE)).verdict == "pass"
    )
    parts[5] = new_units(("crack",))[0]
    found = any_model.diagnose(Recording(np.hstack([part.samples for part in parts]), RATE))
    assert found.faults == ["crack"]
    assert "from 10 to 12 s" in found.reason


@pytest.mark.parametrize("change", [hum, knock])
def test_hum_and_one_knock_reject_no_healthy_unit(model, new_units, change):
    rng = np.random.default_rng(0)
    for recording in new_units((), 6):
        assert (
            model.diagnose(changed(recording, change, rng)).verdict
            == model.diagnose(recording).verdict
        )


@pytest.mark.parametrize("rpm", [1150, 1250])
def test_a_speed_in_scope_rejects_no_healthy_unit(model, new_units, rpm):
    assert {model.diagnose(each).verdict for each in new_units((), 5, rpm=rpm)} == {"pass"}
