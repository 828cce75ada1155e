"""A part's rise against its limits, and how those limits come about."""

from dataclasses import replace

import numpy as np
import pytest

from sfd_core.detectors.parts import Detector, PartDetectors
from sfd_core.detectors.priors import Prior, upper_limit
from sfd_core.detectors.readings import Readings, over_windows
from sfd_core.detectors.reference import Departure

PRIOR = Prior(least_rise=6, between_units=2, between_speeds=2)
NONE = np.empty(0, int)
TOOTH = Detector("tooth", PRIOR, np.array([0]), np.ones(1), NONE, limit=8, naming_limit=6)
RUNOUT = replace(TOOTH, part="runout", columns=np.array([1]), rivals={"tooth": 1}, between_speeds=2)


def read(tooth, runout, new=0.0):
    rise = np.array([[tooth, runout]], float)
    departure = Departure(rise, rise, rise, rise, rise, np.array([new]), np.zeros(1))
    return PartDetectors((TOOTH, RUNOUT)).read(departure)


def test_a_part_speaks_for_its_label_before_it_holds_a_unit():
    holding, naming = read(7, 0)
    assert holding.log_odds[0, 0] < 0 < naming.log_odds[0, 0]


def test_what_a_rival_spills_in_is_neither_damage_nor_proof_of_health():
    alone, beside, sound = (read(*rises)[1].log_odds[0, 1] for rises in ((0, 12), (20, 12), (0, 0)))
    assert sound < -5 < -2 < beside < 0 < alone


def test_a_new_speed_widens_the_limit():
    assert read(0, 9)[0].log_odds[0, 1] > 0 > read(0, 9, new=1)[0].log_odds[0, 1]


@pytest.mark.parametrize("units", [3, 10, 100])
def test_a_limit_keeps_its_risk_for_a_new_unit(units):
    rng, prior = np.random.default_rng(units), PRIOR._replace(least_rise=0)
    limits = np.array(
        [upper_limit(rng.normal(0, 2, units), units, 0.02, prior)[0] for _ in range(300)]
    )
    assert 0.005 < (rng.normal(0, 2, (1000, 1)) > limits).mean() < 0.06


def test_no_limit_lies_below_what_physics_calls_damage():
    assert upper_limit(np.zeros(6), 6, 0.02, PRIOR)[0] == 6


@pytest.mark.parametrize("seed", range(20))
def test_a_recording_is_over_its_limit_just_when_its_windows_say_so(seed):
    rng = np.random.default_rng(seed)
    value = rng.standard_t(2, (rng.integers(1, 30), 50)) * 2 + 4
    readings = Readings(value, np.full_like(value, 5), np.full_like(value, 0.7))
    found, limit = readings.of_recording(share := rng.uniform(0.1, 1))
    assert ((found > limit) == (over_windows(readings.log_odds, share) > 0)).all()
