import numpy as np
import pytest

from sfd_core.data.dataset.table import Dataset
from sfd_core.data.simulation.final_drive import (
    COMPOUNDS,
    FAULTS,
    simulate_recording,
    write_dataset,
)
from sfd_core.errors import DatasetError


def signal(*faults, seed=0, **options):
    return simulate_recording(faults, np.random.default_rng(seed), **options).samples


def test_a_set_has_seven_states_and_five_compounds_and_says_it_is_simulated(tmp_path):
    dataset = Dataset.open(write_dataset(tmp_path / "prüf stand", units=2, compound_units=1))
    counts = dataset.table["faults"].value_counts().to_dict()
    assert counts == dict.fromkeys(["normal", *FAULTS], 2) | {"+".join(c): 1 for c in COMPOUNDS}
    assert dataset.table["unit"].is_unique
    assert list(dataset.conditions) == ["load"]
    assert dataset.setup.simulated
    assert dataset.setup.gear_pairs == ((11, 41),)


def test_the_same_seed_gives_the_same_files_and_another_gives_other_units(tmp_path):
    def files(name, **options):
        folder = write_dataset(tmp_path / name, compound_units=0, seconds=0.1, **options)
        return {path.name: path.read_bytes() for path in folder.rglob("*.wav")}

    small, large, other = files("a", units=1), files("b", units=2), files("c", units=1, seed=1)
    assert small.items() < large.items()
    assert not small.keys() & other.keys()
    assert not set(small.values()) & set(other.values())


@pytest.mark.parametrize("rpm", [900, 1200, 2000])
def test_the_mesh_tone_lies_near_eleven_times_the_shaft_speed(rpm):
    samples = signal(rpm=rpm)
    assert samples.shape == (2, 24_000)
    tone = np.abs(np.fft.rfft(samples[0]))[: rpm // 2].argmax() / 2
    assert tone == pytest.approx(11 * rpm / 60, rel=0.03)


@pytest.mark.parametrize(("fault", "hertz"), [("broken_tooth", 20), ("burr", 20 * 11 / 41)])
def test_a_damaged_tooth_knocks_once_a_turn_of_its_gear(fault, hertz):
    power = np.diff(signal(fault, seconds=8)[0]) ** 2
    power -= power.mean()
    similarity = np.fft.irfft(np.abs(np.fft.rfft(power)) ** 2)
    assert (400 + similarity[400:3000].argmax()) / 12_000 == pytest.approx(1 / hertz, rel=0.03)


def test_a_compound_is_not_the_sum_of_its_singles():
    healthy = signal()
    summed = (signal("burr") - healthy) + (signal("misalignment") - healthy)
    interaction = signal("burr", "misalignment") - healthy - summed
    assert interaction.std() > 0.1 * summed.std()


def test_an_empty_folder_is_filled_and_a_used_one_is_refused(tmp_path):
    write_dataset(tmp_path, units=1, compound_units=0, seconds=0.1)
    assert {path.name for path in tmp_path.iterdir()} == {
        "dataset.toml",
        "labels.csv",
        "recordings",
    }
    with pytest.raises(DatasetError, match="not an empty folder"):
        write_dataset(tmp_path)


def test_an_interrupted_set_leaves_nothing(tmp_path):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset(tmp_path / "set", progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_impossible_requests_are_named(tmp_path):
    with pytest.raises(DatasetError, match="at least 1 unit"):
        write_dataset(tmp_path / "set", units=0)
    with pytest.raises(DatasetError, match=r"'rust'.*hard_point"):
        signal("rust")
