import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from sfd_core import Diagnoser, preset, train
from sfd_core.errors import ModelError
from sfd_core.evaluation.workings import sparsity
from sfd_core.evidence import explain


@pytest.fixture(scope="module")
def model(learnt):
    return learnt[0]


@pytest.fixture(scope="module")
def model_file(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("model") / "mödel.sfd")
    return path


@pytest.mark.parametrize("name", ["auto", "hmlc"])
def test_a_saved_model_is_the_same_model(singles, learnt, tmp_path, name):
    model, table = learnt if name == "auto" else train(singles, preset(name))
    model.save(tmp_path / "model.sfd")
    loaded = Diagnoser.load(tmp_path / "model.sfd")
    assert loaded.model_id == model.model_id
    assert loaded.settings == model.settings
    assert sparsity(loaded).equals(sparsity(model))
    from_files = [
        loaded.diagnose_file(singles / f, rpm=1200) for f in table.recordings["file"][::20]
    ]
    for found, expected in zip(from_files, model.diagnose_table(table)[::20], strict=True):
        assert found.reason == expected.reason
        assert found.probabilities == pytest.approx(expected.probabilities, abs=1e-6)


def test_diagnosis_imports_no_training_library(model_file, singles):
    script = (
        "import sys; from sfd_core import Diagnoser, read_recording;"
        "print(Diagnoser.load(sys.argv[1]).diagnose(read_recording(sys.argv[2])).verdict,"
        "*{'dagster', 'mlflow', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, model_file, min(singles.glob("*/*.wav"))]
    assert subprocess.check_output(command, text=True).split() == ["pass"]


@pytest.mark.parametrize(
    "change",
    [
        lambda r: replace(r, samples=r.samples + 50),
        lambda r: replace(r, samples=r.samples.T),
        lambda r: replace(r, samples=np.round(r.samples * 2**10) / 2**10),
        lambda r: replace(r, rpm=None),
        lambda r: replace(r, samples=resample_poly(r.samples, 2, 1, axis=1), sample_rate=24_000),
    ],
)
@pytest.mark.parametrize("faults", [(), ("burr", "misalignment")])
def test_the_same_signal_gives_the_same_verdict(model, new_units, change, faults):
    (recording,) = new_units(faults)
    found, expected = model.diagnose(change(recording)), model.diagnose(recording)
    assert (found.verdict, found.faults) == (expected.verdict, expected.faults)


@pytest.mark.parametrize("gain", [1e-3, 1 / 9.81, 0.5, 2, 9.81, 1e3, 1e30])
def test_a_wrong_scale_never_becomes_a_fault(model, new_units, gain):
    for recording in new_units((), 3):
        found = model.diagnose(replace(recording, samples=recording.samples * gain))
        assert found.faults == []
        assert 0.5 <= gain <= 2 or found.verdict == "invalid"


@pytest.mark.parametrize(
    ("true", "stated", "message"),
    [
        (1800, 1800, "rpm, is far outside the trained"),
        (1450, None, "far outside the trained"),
        (900, 1200, "far outside the trained"),
        (1200, 1e9, "outruns the sample rate"),
    ],
)
def test_a_far_or_wrong_speed_is_said_so(model, new_units, true, stated, message):
    found = model.diagnose(replace(new_units((), rpm=true)[0], rpm=stated))
    assert found.verdict == "invalid"
    assert message in found.reason


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x[:, :9000], "too short"),
        (lambda x: x[:1], "channel"),
        (lambda x: x * [[1], [0]], "dead"),
        (lambda x: x.clip(-0.4, 0.4), "clipped"),
    ],
)
def test_a_bad_measurement_is_invalid(model, new_units, tmp_path, spoil, message):
    soundfile.write(tmp_path / "x.wav", spoil(new_units(())[0].samples).T, 12_000, "FLOAT")
    found = model.diagnose_file(tmp_path / "x.wav")
    assert found.verdict == "invalid"
    assert message in found.reason


def test_evidence_points_at_the_damaged_gear(model, new_units):
    evidence = explain(model, new_units(("broken_tooth",))[0])
    assert "stage1.driving.tooth" in evidence.drivers["broken_tooth"][0]
    assert any((spectrum.values > spectrum.high).mean() > 0.3 for spectrum in evidence.spectra)
    healthy = explain(model, new_units(())[0])
    assert healthy.drivers == {}
    assert all(((s.low < s.values) & (s.values < s.high)).mean() > 0.8 for s in healthy.spectra)


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_model_file_is_refused(model_file, tmp_path, seed):
    rng, content = np.random.default_rng(seed), bytearray(model_file.read_bytes())
    at = rng.integers(len(content) * 0.9)
    content[at : None if seed % 2 else at + 200] = rng.bytes(0 if seed % 2 else 200)
    (tmp_path / "m.sfd").write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        Diagnoser.load(tmp_path / "m.sfd")


def test_pickles_newer_formats_and_missing_files_are_refused(tmp_path):
    (tmp_path / "pickle.sfd").write_bytes(pickle.dumps({}))
    np.savez(tmp_path / "objects.npz", header=np.array([{}], object))
    header = json.dumps({"format": 99, "model": {}}).encode()
    np.savez(tmp_path / "newer.npz", header=np.frombuffer(header, np.uint8))
    for name, message in {
        "pickle.sfd": "no sfd model",
        "objects.npz": "no sfd model",
        "newer.npz": "upgrade sfd",
        "absent.sfd": "cannot be read",
    }.items():
        with pytest.raises(ModelError, match=message):
            Diagnoser.load(tmp_path / name)


def test_an_array_of_the_wrong_shape_is_found_on_loading(model_file, tmp_path):
    with np.load(model_file) as archive:
        members = dict(archive)
    widest = max(set(members) - {"header"}, key=lambda name: members[name].size)
    np.savez(tmp_path / "cut.npz", **members | {widest: members[widest][1:]})
    with pytest.raises(ModelError, match="damaged"):
        Diagnoser.load(tmp_path / "cut.npz")


def test_the_verdict_says_which_speed_it_used(model, new_units):
    found = model.diagnose(new_units((), rpm=1230)[0], rpm=1200)
    assert found.rpm == pytest.approx(1230, rel=0.02)
    assert found.speed_source == "gear mesh"
