"""The compiled loops against the same arithmetic in plain NumPy."""

from itertools import product

import numpy as np
import pytest

from sfd_core.features.bands import band_envelopes, band_sums
from sfd_core.features.floor import floor_of, median
from sfd_core.features.orders import OrderSpectrum
from sfd_core.features.resampling import resample
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.ridge import best_ridge


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def test_the_floor_joins_the_medians_of_its_blocks(rng):
    width, power = rng.choice([5, 7, 21]), rng.exponential(size=(2, rng.integers(21, 90)))
    count = power.shape[1] // width
    medians = np.median(power[:, : count * width].reshape(2, count, width), axis=-1)
    middles = np.arange(count) * width + width // 2
    expected = [np.interp(np.arange(power.shape[1]), middles, row) for row in medians]
    assert floor_of(power, width) == pytest.approx(np.array(expected), rel=1e-5)


def test_band_sums_split_bins_and_stop_at_the_ends(rng):
    power, edges = rng.random((2, 30)), np.sort(rng.uniform(-5, 40, 12))
    totals = [np.interp(edges, np.arange(30) + 0.5, np.cumsum(row)) for row in power]
    assert band_sums(power, edges) == pytest.approx(np.diff(totals), abs=1e-5)


def test_an_envelope_is_the_power_of_its_softened_band(rng):
    spectrum, first = rng.normal(size=(2, 400)).view(complex), rng.integers(150)
    wide, narrow = band_envelopes(spectrum, [(first, 500), (7, 20)])
    for envelope, band in (wide, spectrum[:, first:]), (narrow, spectrum[:, 7:20]):
        soft = np.sin(np.pi * (np.arange(band.shape[1]) + 0.5) / band.shape[1])
        expected = np.abs(np.fft.ifft(band * soft, wide.shape[1], norm="forward")) ** 2
        assert envelope == pytest.approx(expected, abs=1e-3)


def test_resampling_on_whole_samples_changes_nothing_up_to_the_ends(rng):
    signal = rng.normal(size=(3, rng.integers(2, 40)))
    ends = np.array([0.0, signal.shape[1]])
    assert resample(signal, ends, ends, 1, signal.shape[1]) == pytest.approx(signal, abs=1e-6)


def test_a_line_between_bins_keeps_its_power_and_stays_out_of_its_sidebands(rng):
    n, speed = 6000, rng.uniform(10, 11) / 6000  # ten turns, as of a slow shaft
    tone = np.sqrt(2) * np.cos(2 * np.pi * 41 * speed * np.arange(n) + rng.random())
    power = np.abs(OrderSpectrum.of(tone[None], ShaftAngle.steady(speed, n)).harmonics(1, 60)) ** 2
    assert power[0, 41] == pytest.approx(1, rel=0.04)
    assert np.delete(power, 41).max() < 1e-5


@pytest.mark.parametrize("through", [None, np.array([False, False, False, True])])
def test_the_ridge_is_the_best_of_all_paths(rng, through):
    evidence = rng.normal(size=(5, 4))

    def worth(path):
        steps = np.diff(path)
        allowed = np.abs(steps).max() <= 2 and (through is None or through[[*path]].any())
        return evidence[range(5), path].sum() - 0.2 * steps @ steps if allowed else -np.inf

    assert tuple(best_ridge(evidence, 2, 0.2, through)) == max(
        product(range(4), repeat=5), key=worth
    )


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_the_quick_median_is_numpys(axis):
    values = np.random.default_rng(0).normal(size=(4, 5, 6)).astype(np.float32)
    np.testing.assert_array_equal(median(values, axis), np.median(values, axis), strict=True)
