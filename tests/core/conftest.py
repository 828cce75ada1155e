import numpy as np
import pytest

from sfd_core import preset, train
from sfd_core.data.simulation.final_drive import simulate_recording, write_dataset
from sfd_core.training import fit_models, tune_thresholds


@pytest.fixture(scope="session")
def singles(tmp_path_factory):
    """A simulated data set without one compound."""
    return write_dataset(tmp_path_factory.mktemp("singles") / "set", units=24, compound_units=0)


@pytest.fixture(scope="session")
def learnt(singles):
    """The default model, trained on all of `singles`, and their features."""
    return train(singles, preset(test_size=0))


@pytest.fixture(scope="session")
def refit():
    def fit(table, **changes):
        return tune_thresholds(fit_models(table, preset(**changes)), table.split("val"))

    return fit


@pytest.fixture(scope="session")
def new_units():
    def simulate(faults, count=1, **options):
        rng = np.random.default_rng([99, *map(len, faults)])
        return [simulate_recording(faults, rng, **options) for _ in range(count)]

    return simulate
