"""How a label blends its part's evidence with the broad models, and how far it trusts them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from sfd_core.detectors.fitting import Fitted
from sfd_core.detectors.inspector import Inspection
from sfd_core.detectors.readings import Readings
from sfd_core.features.examples import Examples
from sfd_core.labelling.labels import Label
from sfd_core.labelling.trust import fit_blend


def inspection(parts, spectrum=-5.0):
    """From log-odds: (windows, detectors), and those of the spectrum."""
    parts = np.atleast_2d(np.array(parts, float))
    naming, mask = (Readings(x, 0 * x, 0 * x + 1) for x in (parts, 0 * parts[:, :1] + spectrum))
    return Inspection(None, None, naming, naming, mask)


@pytest.mark.parametrize(("trust", "expected"), [(0, 8), (0.25, 5), (1, -4)])
def test_trust_is_the_one_weight_between_the_two(trust, expected):
    label = Label("chip", (0, 1), trust=trust)
    assert label.log_odds(inspection([2, 8, 11]), expit([-4])) == pytest.approx([expected])


def test_a_fault_without_a_line_takes_only_a_rise_that_no_part_explains():
    ball = Label("ball", other_causes=(0,))
    cases = inspection([-6], 9), inspection([6], 9), inspection([-6], -2)
    assert [ball.evidence(each)[0] > 0 for each in cases] == [True, False, False]


def trust_of(part_is_right, broad_is_right, *, new_units=True, seed=0):
    """Each source is sure of every recording, and right for this share of them."""
    rng, label = np.random.default_rng(seed), np.arange(60) % 2
    group = np.arange(60) if new_units else label
    examples = Examples(None, ((), ("chip",)), label, np.arange(60), group, np.arange(60) // 2 % 5)
    part, broad = (
        6.0 * (2 * label - 1) * np.where(rng.random(60) < right, 1, -1)
        for right in (part_is_right, broad_is_right)
    )
    fitted = Fitted(None, inspection(part[:, None]), {"chip": (0,)})
    return fit_blend(examples, fitted, None, expit(np.c_[-broad, broad])).labels[0].trust


@pytest.mark.parametrize("seed", range(5))
def test_trust_goes_to_what_is_right_on_held_out_units(seed):
    assert trust_of(1, 0.6, seed=seed) <= trust_of(1, 1) == 0.25 < 0.5 < trust_of(0.6, 1, seed=seed)


def test_many_recordings_of_two_gearboxes_earn_less_trust_than_many_gearboxes():
    assert trust_of(0.9, 1, new_units=False) == 0.25 < trust_of(0.9, 1)


def test_few_units_cap_a_probability_but_do_not_move_it_across_a_half():
    few = Label("chip", surest=2.5)
    assert few.probability(12) < 0.93 < replace(few, surest=np.inf).probability(12)
    assert few.probability(-0.1) < 0.5 < few.probability(0.1)
