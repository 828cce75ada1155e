import hashlib
import os
import re

import numpy as np
import pytest
import soundfile
from joblib import parallel_config

from sfd_core.checking import check_dataset
from sfd_core.data import hashing
from sfd_core.data.cache import Cache
from sfd_core.data.dataset import survey as surveying
from sfd_core.data.dataset.survey import fingerprint, survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.errors import RecordingError


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / ".sfd")


def label(folder, *lines, header="file,faults"):
    (folder / "labels.csv").write_text("\n".join([header, *lines]), encoding="utf-8")


def test_hashes_are_remembered_but_a_retest_with_an_old_date_is_not_missed(
    record, cache, monkeypatch
):
    monkeypatch.setattr(hashing, "_SETTLED_NS", 0)
    path = record("a.wav")
    before = path.stat()
    assert hashing.file_hashes([path, "gone.wav"], cache) == [
        hashlib.sha256(path.read_bytes()).hexdigest(),
        "",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(hashing, "file_hash", lambda path: pytest.fail("read again"))
        hashing.file_hashes([path], cache)
    record("retest.wav").replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hashing.file_hashes([path], cache) == [hashlib.sha256(path.read_bytes()).hexdigest()]


def test_only_new_content_is_read(tmp_path, record, cache):
    def counted():
        calls = []
        found = survey(Dataset.open(tmp_path), cache, lambda *call: calls.append(call))
        return len(calls), fingerprint(found)

    record("a.wav"), record("b.wav")
    label(tmp_path, "a.wav,ok", "b.wav,ok")
    count, first = counted()
    assert (count, counted()) == (2, (0, first))
    label(tmp_path, "a.wav,ok", "b.wav,crack")
    count, relabelled = counted()
    record("b.wav")
    assert (count, counted()[0]) == (0, 1)
    assert len({first, relabelled, counted()[1]}) == 3


def test_a_passing_failure_is_not_remembered(tmp_path, record, cache, monkeypatch):
    def locked(path, **_):
        raise RecordingError("a.wav: it cannot be read: Permission denied")

    record("a.wav")
    dataset = Dataset.open(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(surveying, "read_recording", locked)
        assert survey(dataset, cache)["problem"][0] == "it cannot be read: Permission denied"
    assert survey(dataset, cache)["problem"][0] == ""


def test_groups_join_units_and_copies_in_any_format(tmp_path, record):
    np.savez(tmp_path / "c.npz", x=soundfile.read(record("b.wav"))[0], fs=12000)
    record("a.wav"), record("d.wav"), record("e.wav")
    lines = ("a.wav,ok,1", "b.wav,ok,1", "c.npz,ok,2", "d.wav,ok,2", "e.wav,ok,", "f.wav,ok,")
    label(tmp_path, *lines, header="file,faults,unit")
    with parallel_config(backend="loky"):  # jobs and results must survive pickling
        found = survey(Dataset.open(tmp_path))
    assert found["group"].tolist() == ["a.wav"] * 4 + ["e.wav", "f.wav"]


def test_one_pass_finds_everything(tmp_path, record):
    lines = []
    for fault in ("normal", "imbalance"):
        lines += [f"{record(f'{fault}{at}.wav').name},{fault},," for at in range(6)]
    record("copy.wav", seed=1), record("original.wav", seed=1), record("unlisted.wav")
    record("typo.wav"), record("mono.wav", channels=1), record("slow.wav", rate=8000)
    record("short.wav", length=300)
    cut = record("cut.wav")
    cut.write_bytes(cut.read_bytes()[:999])
    soundfile.write(tmp_path / "dead.wav", np.zeros((600, 2)), 12000)
    lines += [f"{name}.wav,normal,," for name in ("gone", "mono", "slow", "cut", "dead")]
    lines += ["copy.wav,normal,,", "original.wav,imbalance,,", "typo.wav,imbalnce,fast,"]
    label(tmp_path, *lines, "short.wav,ok,,48000", header="file,faults,rpm,sample_rate")
    (tmp_path / "dataset.toml").write_text("rmp = 1200", encoding="utf-8")
    expected = [
        ("error", "dataset.toml", "`rmp` is no key"),
        ("error", "labels.csv", "`rpm` is 'fast'"),
        ("error", "original.wav", "duplicate copy.wav is labelled normal"),
        ("warning", "cut.wav", "truncated"),
        ("warning", "dead.wav", "channel 1 is dead"),
        ("warning", "gone.wav", "does not exist"),
        ("warning", "mono.wav", "wrong channels"),
        ("warning", "slow.wav", "8,000 Hz is too low"),
        ("warning", "unlisted.wav", "unlabelled"),
        ("warning", "short.wav", "carries 12,000 Hz, but the label sheet says 48,000"),
        ("warning", "typo.wav", "too few units"),
        ("warning", "typo.wav", "`imbalnce` looks like `imbalance`"),
        ("warning", "short.wav", "usually lasts"),
    ]
    problems = check_dataset(tmp_path)
    assert [(p.severity, p.file) for p in problems] == [entry[:2] for entry in expected]
    for problem, (*_, message) in zip(problems, expected, strict=True):
        assert message in problem.message and problem.fix


@pytest.mark.parametrize(
    ("healthy", "message"),
    [
        ({"rate": 48000, "length": 2400}, "sample rate gives the class away: 48,000 Hz for normal"),
        ({"length": 1200}, "length gives the class away: 0.1 s for normal"),
        ({"channels": 3}, "channel count gives the class away: 3 for normal"),
        ({}, None),
    ],
)
def test_giveaways(tmp_path, record, healthy, message):
    (tmp_path / "dataset.toml").write_text("channels = [1, 2]", encoding="utf-8")
    for at in range(3):
        record(f"normal/{at}.wav", **healthy), record(f"burr/{at}.wav"), record(f"crack/{at}.wav")
    found = [problem.message for problem in check_dataset(tmp_path)]
    assert found == ([f"the {message}, but not for the other classes"] if message else [])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "no labelled recording"),
        (["a.wav,day1,,", "b.wav,day1,,"], "every recording is labelled day1"),
        (["a.wav,ok,,", "gone.wav,crack,,"], "no recording of crack is usable"),
        (["a.wav,ok,7,train", "b.wav,crack,7,test"], r"a.wav \(train\) and b.wav \(test\) are one"),
    ],
)
def test_what_stops_training(tmp_path, record, lines, message):
    record("a.wav"), record("b.wav")
    label(tmp_path, *lines, header="file,faults,unit,split")
    (error,) = (problem for problem in check_dataset(tmp_path) if problem.severity == "error")
    assert re.search(message, error.message)


def test_an_empty_folder_and_none(tmp_path):
    assert "no labelled recording" in str(*check_dataset(tmp_path))
    assert "no data set folder" in str(*check_dataset(tmp_path / "gone"))
