import shutil

import numpy as np
import pytest
from scipy.signal import hilbert

from sfd_core import read_recording
from sfd_core.checking import check_dataset
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.simulation import demo, gearbox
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
    with pytest.raises(DatasetError, match=r"'rust'.*outer_race"):
        two_stage(severities={"rust": 1})


def test_the_final_drive_gives_the_signals_of_the_first_release(tmp_path):
    folder = write_dataset(tmp_path / "set", units=1, compound_units=1, seconds=0.1)
    samples = read_recording(folder / "recordings" / "S0-03-0000.wav").samples
    assert samples[:, 600] == pytest.approx([0.02707, 0.05441], abs=1e-4)


def two_stage(*faults, seed=0, **options):
    return gearbox.simulate_recording(faults, np.random.default_rng(seed), **options)


@pytest.fixture(scope="module")
def small_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "demo"
    return demo.write_dataset(folder, units=3, compound_units=3, seconds=0.1)


def test_the_demo_tests_on_its_compounds_and_has_nothing_to_warn_of(small_demo):
    dataset = Dataset.open(small_demo)
    table, compound = dataset.table, dataset.table["faults"].str.contains("+", regex=False)
    assert compound.sum() == 15 and (table["split"] == "test").equals(compound)
    assert set(table["faults"][~compound]) == {"", "normal", *dataset.setup.fault_parts()}
    assert list(dataset.conditions) == ["load"] and dataset.setup.simulated
    assert {each.severity for each in check_dataset(small_demo)} <= {"note"}


def test_the_watched_unit_loses_its_label_when_its_bearing_begins_to_fail(small_demo):
    history = Dataset.open(small_demo).table.query("time != ''").sort_values("time")
    assert history["unit"].nunique() == 1
    assert history["faults"].tolist() == ["normal"] * 4 + [""] * 8
    first, *_, last = (read_recording(small_demo / file).samples for file in history["file"])
    assert np.diff(last[0]).std() > 1.2 * np.diff(first[0]).std()


def test_a_label_that_may_be_forgotten_is_still_warned_of(small_demo, tmp_path):
    sheet = shutil.copytree(small_demo, tmp_path / "demo") / "labels.csv"
    text = sheet.read_text(encoding="utf-8").replace("2025-03-24 08:00", "")
    sheet.write_text(text.replace("03-17.wav,,G0-watched", "03-17.wav,,other"), encoding="utf-8")
    found = [(p.file[-9:], p.message) for p in check_dataset(sheet.parent) if p.severity != "note"]
    assert found == [("03-17.wav", "it is unlabelled"), ("03-24.wav", "it is unlabelled")]


@pytest.mark.parametrize("fault", gearbox.FAULTS)
def test_each_fault_shows_at_the_order_of_the_part_that_the_demo_names(small_demo, fault):
    setup = Dataset.open(small_demo).setup
    part = setup.drivetrain.parts[setup.fault_parts()[fault]]

    def lines(severity):
        """At the part's first four harmonics, in the signal or in its envelope."""
        recording = two_stage(fault, severities={fault: severity}, seconds=4)
        samples = recording.samples
        if not part.is_a_line:
            samples = np.abs(hilbert(np.diff(samples))) ** 2
        orders = np.fft.rfftfreq(samples.shape[1], 1 / recording.sample_rate) * 60 / recording.rpm
        spectrum = np.abs(np.fft.rfft(samples))
        near = (np.abs(orders / (harmonic * part.order) - 1) < 0.025 for harmonic in (1, 2, 3, 4))
        return np.array([spectrum[:, each].max(axis=1) for each in near])

    assert (lines(1.5) / lines(0)).max() > 2.5


@pytest.mark.parametrize(("rpm", "end_rpm"), [(1200, None), (900, 1800), (1800, 900)])
def test_the_tachometer_and_the_mesh_follow_a_sweep(rpm, end_rpm):
    recording = two_stage(rpm=rpm, end_rpm=end_rpm, pulses_per_rev=4)
    edges = np.flatnonzero(np.diff(np.sign(recording.samples[2] - 2.5)) > 0)
    speeds = 60 * recording.sample_rate / (edges[4:] - edges[:-4])
    assert speeds[[0, -1]] == pytest.approx([rpm, end_rpm or rpm], rel=0.05)
    assert recording.rpm == (rpm + (end_rpm or rpm)) / 2
    turns = np.interp(np.arange(edges[0], edges[-1]), edges, np.arange(len(edges)) / 4)
    vibration = recording.samples[0, edges[0] : edges[-1]]
    lines = [abs(vibration @ np.exp(2j * np.pi * order * turns)) for order in (22, 23, 24)]
    assert lines[1] > 5 * max(lines[0], lines[2])


def test_a_unit_sounds_more_like_itself_than_like_another():
    def bands(seed, unit):
        power = np.abs(np.fft.rfft(two_stage(seed=seed, unit=unit, seconds=1).samples)) ** 2
        return np.log(power[:, 1:].reshape(2, 20, -1).sum(axis=-1))

    assert (bands(0, 5) - bands(1, 5)).std() < 0.5 * (bands(0, 5) - bands(0, 6)).std()
