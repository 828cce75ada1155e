import numpy as np
import pytest

from sfd_core.features.interference import without_hum, without_knock
from sfd_core.features.signal import Signal

RATE = 12_000


def machine(rng, n, mesh):
    lines = sum(np.cos(2 * np.pi * 460 * k * np.arange(n) / RATE + k) for k in range(1, 5))
    return mesh * lines + rng.normal(size=(1, n))


@pytest.mark.parametrize("seed", range(4))
def test_a_knock_is_found_under_a_far_louder_mesh(seed):
    rng = np.random.default_rng(seed)
    clean = machine(rng, 24_000, mesh=50)
    knocked, at = clean.copy(), rng.integers(2000, 22_000)
    knocked[:, at : at + 30] += clean.std() * rng.normal(size=30)
    assert np.abs(without_knock(Signal(knocked), RATE).samples - clean).max() < 0.3 * clean.std()
    assert without_knock(signal := Signal(clean), RATE) is signal


@pytest.mark.parametrize("n", [6007, 12_500, 59_999])
@pytest.mark.parametrize("hertz", [49.95, 60.1])
def test_hum_is_removed_unless_a_line_of_the_machine_lies_there(n, hertz):
    clean = machine(np.random.default_rng(n), n, mesh=1)
    hum = 0.3 * np.sin(2 * np.pi * hertz * np.arange(n) / RATE + 1)
    removed, kept = (
        without_hum(Signal(clean + hum), RATE, np.array(lines)).samples - clean
        for lines in ([], [hertz])
    )
    assert removed.std() < 0.35 * hum.std() and kept.std() > 0.95 * hum.std()
