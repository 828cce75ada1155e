"""Fixed limits go by the signal as it was recorded, whatever a model makes of it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.signal import resample

from sfd_core import Recording, preset, train
from sfd_core.data.cache import Cache
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.simulation.final_drive import SAMPLE_RATE, simulate_recording, write_dataset
from sfd_core.decision.levels import overall_levels
from sfd_core.evidence import explain
from sfd_core.features.table import FeatureTable, extract_features

G = 9806.65  # mm/s²
SETUP = """
rpm = 1200
signal_unit = "g"
gear_pairs = [[11, 41]]
limits = {velocity_rms = {alarm = 7.1}, peak = {alarm = 10}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_dataset(tmp_path_factory.mktemp("levels") / "set", units=6, compound_units=2)
    (folder / "dataset.toml").write_text(SETUP, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def auto(folder):
    return train(folder, preset(test_size=0, synthetic_compounds=0))[0]


@pytest.fixture(scope="module")
def hmlc(folder):
    return train(folder, preset("hmlc", n_hidden=20))[0]


@pytest.fixture(params=["auto", "hmlc"])
def model(request):
    return request.getfixturevalue(request.param)


def healthy(seconds=2.0):
    return simulate_recording((), np.random.default_rng(3), seconds=seconds)


def with_tone(recording, hz, velocity):
    """`velocity` is the tone's RMS in mm/s."""
    phase = 2 * np.pi * hz * np.arange(recording.samples.shape[1]) / recording.sample_rate
    tone = velocity * 2 * np.pi * hz / G * np.sqrt(2) * np.sin(phase + 1)
    return replace(recording, samples=recording.samples + tone)


def added_velocity(model, recording, hz, velocity, **options):
    before, after = (
        model.diagnose(each, **options).levels[0].velocity_rms
        for each in (recording, with_tone(recording, hz, velocity))
    )
    return np.sqrt(max(after**2 - before**2, 0))


@pytest.mark.parametrize("hz", [50, 60, 100])
def test_what_looks_like_hum_counts(model, hz):
    assert added_velocity(model, healthy(), hz, 10) == pytest.approx(10, rel=0.03)
    found = model.diagnose(with_tone(healthy(), hz, 10))
    assert found.verdict != "pass" and "alarm limit of 7.1" in found.reason


@pytest.mark.parametrize(("seconds", "share"), [(2, 0.4), (2.19, 0.99), (2, 0.001), (9, 0.7)])
def test_a_knock_counts_wherever_it_falls(auto, seconds, share):
    recording = healthy(seconds)
    assert auto.diagnose(recording).verdict == "pass"
    at, ringing = int(share * seconds * SAMPLE_RATE), np.arange(120)
    recording.samples[:, at : at + 120] += 26 * np.exp(-ringing / 20) * np.cos(ringing)
    found = auto.diagnose(recording)
    assert found.levels[0].peak == pytest.approx(np.abs(recording.samples[0]).max(), rel=0.01)
    assert found.verdict != "pass" and "alarm limit of 10" in found.reason


@pytest.mark.parametrize("start", [0, 1.9, 3.94, 7.88])
def test_a_burst_adds_the_same_velocity_wherever_it_falls(hmlc, start):
    recording, n = healthy(8), int(0.12 * SAMPLE_RATE)
    velocity = 150 * np.hanning(n) * np.sin(2 * np.pi * 50 * np.arange(n) / SAMPLE_RATE)
    samples = recording.samples / 100
    samples[:, int(start * SAMPLE_RATE) :][:, :n] += np.gradient(velocity) * SAMPLE_RATE / G
    found = hmlc.diagnose(replace(recording, samples=samples)).levels[0].velocity_rms
    assert found == pytest.approx(np.sqrt(velocity @ velocity / samples.shape[1]), rel=0.03)


@pytest.mark.parametrize("rpm", [300, 1200])
def test_a_drifting_offset_is_no_velocity(hmlc, rpm):
    quiet = healthy().samples / 10
    found = [
        hmlc.diagnose(Recording(quiet + np.linspace(0, drift, 24_000), SAMPLE_RATE), rpm=rpm)
        for drift in (0, 0.2)
    ]
    assert found[1].levels[0].velocity_rms == pytest.approx(found[0].levels[0].velocity_rms, 0.01)


def test_a_velocity_sensor_is_not_integrated(auto):
    spec = replace(auto.extractor.spec, signal_units=("mm/s", "mm/s"))
    time = np.arange(24_007) / SAMPLE_RATE
    tones = np.sqrt(2) * sum(5 * np.sin(2 * np.pi * hz * time + 1) for hz in (3, 47, 3000))
    features = auto.extractor.extract(auto.prepare(Recording([tones, tones], SAMPLE_RATE)))
    assert overall_levels(features, spec)[0].velocity_rms == pytest.approx(5, rel=0.02)


def test_what_lies_above_the_trained_band_counts(auto):
    samples = resample(healthy().samples, 8 * SAMPLE_RATE, axis=1)
    samples[:, 9000:9400] += 26 * np.hanning(400) * np.cos(np.arange(400) * np.pi / 2)
    found = auto.diagnose(Recording(samples, 4 * SAMPLE_RATE, rpm=1200))
    assert found.verdict == "unknown" and "alarm limit of 10" in found.reason
    assert found.levels[1].rms == pytest.approx(samples[1].std(), rel=0.001)


@pytest.mark.parametrize(
    ("rpm", "hz", "counts"),
    [(480, 8, True), (200, 3.3, True), (599, 9.9, True), (1200, 5, False), (1200, 13, True)],
)
def test_velocity_starts_at_2_hz_below_600_rpm(hmlc, rpm, hz, counts):
    found = added_velocity(hmlc, healthy(), hz, 10, rpm=rpm)
    assert found == pytest.approx(10, rel=0.05) if counts else found < 1


def test_the_slowest_of_the_stated_and_the_measured_speed_sets_the_band(auto):
    def lowest(stated, measured):
        slowed = replace(features, rpm=np.array([measured]))
        return auto.extractor.velocity_band(auto.prepare(healthy(), stated), slowed)[0]

    features = auto.extractor.extract(auto.prepare(healthy()))
    assert [lowest(600, 590), lowest(590, 610), lowest(590, np.nan)] == [2, 2, 2]
    assert [lowest(600, 600), lowest(600, np.nan)] == [10, 10]


@pytest.mark.parametrize("seed", range(6))
def test_any_tone_in_the_band_reads_its_velocity(hmlc, seed):
    rng = np.random.default_rng(seed)
    hz, recording = np.exp(rng.uniform(np.log(25), np.log(990))), healthy(rng.uniform(1, 10))
    quiet = replace(recording, samples=recording.samples / 100)
    assert added_velocity(hmlc, quiet, hz, 5) == pytest.approx(5, rel=0.02)


def test_the_evidence_shows_the_line_that_holds_the_unit(auto):
    plots = explain(auto, with_tone(healthy(9), 50, 10)).plots
    (mark,) = next(plot for plot in plots if plot.title.startswith("velocity")).marks
    assert (mark.x, mark.y) == pytest.approx((50, 10), rel=0.04)


def test_a_data_set_gets_the_levels_that_its_files_get(auto, folder, tmp_path):
    shutil.copy(folder / "dataset.toml", tmp_path)
    (tmp_path / "normal").mkdir()
    path, recording = tmp_path / "normal" / "a.wav", with_tone(healthy(), 50, 10)
    soundfile.write(path, recording.samples.T, SAMPLE_RATE, "FLOAT")
    dataset, cache = Dataset.open(tmp_path), Cache(tmp_path / ".cache")
    for _ in "computed", "from the cache":
        table = extract_features(dataset, survey(dataset), auto.extractor, cache)
        table.save(tmp_path / ".table")
        (found,) = auto.diagnose_table(FeatureTable.load(tmp_path / ".table"))
        assert (found.verdict, found.levels) == ("unknown", auto.diagnose_file(path).levels)
