"""The healthy reference, on made-up spectra whose speed, gain and load are known."""

import numpy as np
import pytest

from sfd_core.detectors.reference import HealthyReference
from sfd_core.detectors.spectrum import SpectrumMask
from sfd_core.features.schema import Feature, Features, Schema

BANDS = 60
SCHEMA = Schema(
    Feature("spectrum", "spectrum", "spectrum", str(band), channel, "", True)
    for channel in range(2)
    for band in range(BANDS)
)
SHAPE, BY_SPEED, BY_LOAD = np.random.default_rng(0).normal(size=(3, 2 * BANDS)) * [[9], [9], [2]]


def units(rng, count, rpm=1500, added=0.0, load=None):
    rpm, zeros = np.resize(rpm, count).astype(float), np.zeros(count)
    load = rng.uniform(-1, 1, count) if load is None else zeros + load
    level = SHAPE + np.outer(np.log(rpm / 1500), BY_SPEED) + np.outer(load, BY_LOAD) + added
    level += rng.normal(0, 0.5, level.shape)
    return Features(10 ** (level / 10), rpm, zeros.astype(int), zeros, zeros, np.empty((count, 0)))


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def reference(rng):
    return HealthyReference.fit(units(rng, 40, [1200, 1800]), SCHEMA)


def test_speed_and_load_are_no_rise(reference, rng):
    found = reference.compare(units(rng, 20, [1200, 1500, 1800]))
    assert found.rise.std() < 1 < found.above_speed.std()


def test_a_line_keeps_its_rise_whatever_the_gain(reference, rng):
    line, gain = 12.0 * (np.arange(2 * BANDS) == 7), rng.uniform(-60, 60)
    found = reference.compare(units(rng, 20, 1200, line + gain * (SCHEMA.channel == 0)))
    assert found.rise.mean(axis=0) == pytest.approx(line, abs=1)
    assert found.gain.mean(axis=0) == pytest.approx([gain, 0], abs=1)


def test_a_load_that_no_healthy_unit_had_explains_nothing_away(reference, rng):
    assert reference.compare(units(rng, 5, 1200, load=5)).rise.std() > 5


def test_a_speed_is_the_newer_the_farther_it_lies_from_the_known_ones(reference, rng):
    found = reference.compare(units(rng, 4, [1210, 1280, 1500, 2400]))
    assert found.new[0] == 0 < found.new[1] < found.new[2] <= found.new[3]
    assert found.beyond == pytest.approx([0, 0, 0, np.log(2400 / 1800)])


def test_one_faulty_unit_among_the_healthy_moves_little(rng):
    wrong = 30.0 * (np.arange(2 * BANDS) < 5)
    mixed = Features.concatenate([units(rng, 30), units(rng, 1, added=wrong)])
    found = HealthyReference.fit(mixed, SCHEMA).compare(units(rng, 9, added=wrong))
    assert found.rise[:, :5].mean() == pytest.approx(30, abs=1)


def test_the_mask_holds_a_rise_of_a_few_bands_and_no_healthy_unit(reference, rng):
    held_out = reference.compare(units(rng, 40, [1200, 1800]))
    mask = SpectrumMask.fit(held_out, 40, reference, SCHEMA, risk=0.005)
    peaks = np.isin(np.arange(2 * BANDS), np.argsort(SHAPE)[-6:])

    def over(added):
        return mask.read(reference.compare(units(rng, 50, 1800, added))).log_odds > 0

    assert over(10.0 * peaks).all() and not over(0).any() and not over(-10.0 * peaks).any()
