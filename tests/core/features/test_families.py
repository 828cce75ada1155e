from dataclasses import replace

import numpy as np
import pytest

from sfd_core.drivetrain.components import Bearing
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.stages import Gears
from sfd_core.features.extractor import FAMILIES
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.window import Window

RATE, N = 12_000, 24_000
TURNS = 20 * np.arange(N) / RATE
NOISE = np.random.default_rng(0).normal(size=(2, N)) * [[1], [3]]
QUIET = Window(NOISE, RATE, "db4", 3, ShaftAngle.steady(20 / RATE, N), Drivetrain((Gears(11, 41),)))


def curves(family, added=0):
    return {c.title: c for c in FAMILIES[family](replace(QUIET, vibration=NOISE + added))}


def rises(family, added):
    """For each curve, the largest ratio of channel 1 to its quiet value, and where that is."""
    quiet, found = curves(family), {}
    for title, curve in curves(family, added).items():
        ratio = curve.values[0] / (quiet[title].values[0] + 1e-30)
        found[title] = ratio.max(), curve.points[ratio.argmax()]
    return found


@pytest.mark.parametrize("family", FAMILIES)
def test_powers_follow_the_gain_squared_and_the_rest_ignore_it(family):
    for once, tenfold in zip(
        curves(family).values(), curves(family, 9 * NOISE).values(), strict=True
    ):
        expected = once.values * (100 if once.is_power else 1)
        np.testing.assert_allclose(tenfold.values, expected, rtol=2e-3, atol=1e-9)


def test_a_tone_keeps_its_power_and_leaves_the_floor_alone():
    tone = 10 * np.sqrt(2) * np.cos(2 * np.pi * 2 * TURNS * 25)
    added = curves("spectrum", tone)["spectrum"].values - curves("spectrum")["spectrum"].values
    assert added.sum(axis=1) == pytest.approx([100, 100], rel=0.06)
    assert rises("floor", tone)["noise level"][0] == pytest.approx(1, abs=0.02)


def test_entropy_bands_are_named_by_their_frequencies():
    tone = 50 * np.sin(2 * np.pi * 4900 * np.arange(N) / RATE)
    entropy = curves("entropy", tone)["fuzzy entropy"]
    assert entropy.points[entropy.values[0].argmin()] == "4500–5250 Hz"


def test_twice_a_turn_lands_on_order_2():
    assert rises("order bands", np.cos(4 * np.pi * TURNS))["order spectrum"][1] == "order 2"


@pytest.mark.parametrize(("teeth", "other"), [(11, 41), (41, 11)])
def test_a_knock_is_laid_to_the_gear_that_it_turns_with(teeth, other):
    phase = TURNS * 11 % teeth - 5.5
    found = rises("gear averages", 12 * np.exp(-((phase / 0.05) ** 2)))

    def largest(count):
        return max(v for t, (v, _) in found.items() if f"({count} teeth), once" in t)

    assert largest(teeth) > 10 * largest(other)


def test_modulation_shows_in_its_own_sidebands():
    found = rises(
        "gear averages", (1 + np.cos(4 * np.pi * TURNS)) * np.cos(2 * np.pi * 3 * 11 * TURNS)
    )
    title = max((t for t in found if "sidebands" in t), key=found.get)
    assert title == "stage 1 driving gear (11 teeth), ±2× sidebands"
    assert found[title][1] == "mesh harmonic 3"


def test_repeated_bursts_show_in_the_envelope_at_their_order():
    bursts = 6 * NOISE[::-1] * (TURNS * 3.3 % 1 < 0.2)
    assert rises("envelope bands", bursts)["envelope spectrum of 1200–4800 Hz"][1] == "order 3.3"


@pytest.mark.parametrize(
    ("family", "digest"),
    [
        ("entropy", 18.385),
        ("spectrum", -617.457),
        ("floor", 255.758),
        ("short entropy", 18.526),
        ("gear averages", -4415.403),
        ("order bands", -608.609),
        ("envelope bands", -1143.698),
        ("rotating", -365.529),
        ("strikes", 2.8298),
        ("bearings", 768.465),
        ("overall", -31.081),
    ],
)
def test_a_family_keeps_the_values_that_stored_models_rely_on(family, digest):
    values = np.concatenate([curve.values.ravel() for curve in curves(family).values()])
    assert np.log(values + 1e-12) @ np.linspace(1, 2, len(values)) == pytest.approx(
        digest, rel=1e-4
    )


@pytest.mark.parametrize(("order", "part"), [(3.585, "b.outer"), (5.415, "b.inner")])
def test_impacts_under_loud_gears_are_laid_to_their_race(order, part):
    machine = Drivetrain((Gears(11, 41),), (Bearing("b", 1, 3.585, 5.415),))
    slip = np.cumsum(np.random.default_rng(1).normal(0, 4e-4, N))
    load_zone = 1 + np.cos(2 * np.pi * TURNS) * (part == "b.inner")
    impacts = 3 * NOISE[::-1] * ((0.99 * order * TURNS + slip) % 1 < 0.08) * load_zone
    mesh = 20 * sum(np.cos(2 * np.pi * 11 * k * TURNS) for k in range(1, 12))
    window = replace(QUIET, vibration=NOISE + impacts + mesh, drivetrain=machine)
    found = {c.part: c.values[0] for c in FAMILIES["bearings"](window) if c.kind == "impacts"}
    assert found.pop(part) > 3 * max(found["b.outer" if part == "b.inner" else "b.inner"], 5)
