import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from sfd_core.evaluation.rates import percent, rate_over_units


@pytest.mark.parametrize(("count", "units"), [(0, 1), (0, 30), (3, 40), (12, 12)])
def test_with_one_recording_a_unit_the_interval_is_the_exact_binomial_one(count, units):
    rate = rate_over_units(pd.Series(np.arange(units) < count), pd.Series(range(units)))
    assert (rate.value, rate.count, rate.units) == (count / units, count, units)
    assert (rate.low, rate.high) == pytest.approx(binomtest(count, units).proportion_ci())


def test_retesting_a_unit_buys_neither_weight_nor_certainty():
    once = rate_over_units(pd.Series([True, False]), pd.Series(["a", "b"]))
    assert rate_over_units(pd.Series([True] + [False] * 99), pd.Series(["a"] + ["b"] * 99)) == once


def test_a_rare_error_is_not_rounded_away():
    shown = [percent(share).replace("\u00a0", "") for share in (0, 1e-4, 0.125, 0.9999, 1, np.nan)]
    assert shown == ["0%", "<0.1%", "12.5%", ">99.9%", "100%", "–"]
