import csv
import tomllib

import numpy as np
import pytest
from scipy.signal import butter, hilbert, sosfilt

from sfd_core.data.simulation import planetary
from sfd_core.data.simulation.machines import WRITERS
from sfd_core.errors import DatasetError

CARRIER = 19 / (19 + 89)
MESH = 89 * CARRIER
ORDERS = {
    "sun_tooth": 3 * MESH / 19,
    "planet_tooth": 2 * MESH / 35,  # it strikes both the sun and the ring
    "ring_tooth": 3 * MESH / 89,
    "planet_bearing": MESH / 35 * 15 / 2 * (1 - 4 / 26),
    "input_bearing": 9 / 2 * (1 + 7.94 / 39.04),
}


def signal(seed=0, unit=None, **severities):
    rng = np.random.default_rng(seed)
    return planetary.simulate_recording(severities, rng, severities=severities, unit=unit).samples


def spectrum(samples):
    """Orders of the nominal speed, and the power at each, summed over the sensors."""
    power = np.abs(np.fft.rfft(samples * np.hanning(samples.shape[1]))) ** 2
    return np.fft.rfftfreq(samples.shape[1], 30 / 16_000), power.sum(axis=0)


def speed_error(samples):
    """The true speed over the nominal one, from the strongest line near the mesh."""
    orders, power = spectrum(samples)
    return orders[(power * (np.abs(orders / MESH - 1) < 0.05)).argmax()] / (90 * CARRIER)


@pytest.mark.parametrize("seed", range(4))
def test_the_mesh_line_vanishes_between_sidebands_at_multiples_of_the_planets(seed):
    samples = signal(seed)
    orders, power = spectrum(samples)
    assert speed_error(samples) == pytest.approx(1, abs=0.025)
    carrier_orders = orders / speed_error(samples) / CARRIER
    line = {k: power[np.abs(carrier_orders - k) < 0.4].sum() for k in range(87, 93)}
    assert line[90] > 20 * line[89]
    assert line[87] > 2 * max(line[88], line[91], line[92])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("fault", "order"), ORDERS.items())
def test_a_local_fault_raises_an_envelope_line_at_its_order(fault, order, seed):
    def envelope(samples):
        ringing = sosfilt(butter(8, 3500, "highpass", fs=16_000, output="sos"), samples)
        return spectrum(np.abs(hilbert(ringing)) ** 2)

    healthy = signal(seed)
    (orders, before), (_, after) = envelope(healthy), envelope(signal(seed, **{fault: 1.5}))
    near = np.abs(orders / order - 1) < 0.15
    peak = (near * (after - before)).argmax()
    assert orders[peak] / speed_error(healthy) == pytest.approx(order, rel=0.015)
    assert after[peak] > 4 * before[peak]


def test_wear_raises_the_higher_mesh_harmonics_most():
    (orders, new), (_, worn) = spectrum(signal()), spectrum(signal(wear=1))
    first, third = (np.abs(orders / MESH - harmonic) < 0.2 for harmonic in (1, 3))
    assert 1 < worn[first].sum() / new[first].sum() < worn[third].sum() / new[third].sum()


def test_local_faults_hardly_change_the_overall_level():
    assert signal(**dict.fromkeys(ORDERS, 1)).std() < 1.2 * signal().std()


def test_a_seed_fixes_the_samples_and_a_unit_its_sound():
    def bands(seed, unit):
        return np.log(spectrum(signal(seed, unit))[1][1:].reshape(20, -1).sum(axis=1))

    assert np.array_equal(signal(3, wear=1), signal(3, wear=1))
    assert (bands(0, 5) - bands(1, 5)).std() < 0.5 * (bands(0, 5) - bands(0, 6)).std()


def test_an_unknown_fault_is_named():
    with pytest.raises(DatasetError, match=r"'rust'.*sun_tooth"):
        signal(rust=1)


def test_a_set_holds_every_state_and_the_drawing(tmp_path):
    folder = WRITERS["planetary"](tmp_path, units=1, compound_units=1, seconds=0.1)
    setup = tomllib.loads((folder / "dataset.toml").read_text(encoding="utf-8"))
    assert setup["stages"] == [{"sun": 19, "planet": 35, "ring": 89, "planets": 3}]
    assert [bearing["shaft"] for bearing in setup["bearings"]] == [1, "stage1.planet"]
    rows = list(csv.DictReader((folder / "labels.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["faults"] for row in rows if not row["split"]] == ["normal"] * 3 + [
        *setup["faults"]
    ]
    assert sum(row["split"] == "test" for row in rows) == 5
