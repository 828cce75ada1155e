import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pandas as pd
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from sfd_core.data.readers import read_recording
from sfd_core.data.recording import Recording
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError


def test_every_format_gives_the_same_recording(saved, signal):
    recording = read_recording(saved)
    np.testing.assert_allclose(recording.samples, signal, atol=2e-7)
    assert recording.sample_rate == pytest.approx(12000, rel=1e-6)
    assert [path.name for path in saved.parent.iterdir()] == [saved.name]


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_the_first_part_of_a_file_is_refused(saved, share):
    data = saved.read_bytes()
    cut = int(share * len(data))
    # Cut between two lines or two records, a file is merely shorter or has fewer channels.
    if saved.suffix in (".csv", ".uff"):
        cut = data.index(b"\n", cut - 99) - 3
    saved.write_bytes(data[:cut])
    with pytest.raises(RecordingError, match=rf"{saved.name}: .*truncated"):
        read_recording(saved)


@pytest.mark.parametrize("saved", ["a.lvm"], indirect=True)
def test_an_lvm_file_cut_between_lines_carries_its_defect(saved):
    saved.write_bytes(b"".join(saved.read_bytes().splitlines(keepends=True)[:-200]))
    assert "truncated: it holds 1,000 of the 1,200" in read_recording(saved).defect


def test_damage_gives_a_recording_or_a_message(saved):
    data, rng, refused = saved.read_bytes(), np.random.default_rng(1), 0
    for trial in range(90):
        damaged = bytearray(data[: rng.integers(len(data))] if trial % 3 == 0 else data)
        for at in rng.integers([1, 600, len(data)][trial % 3], size=3 * bool(trial % 3)):
            damaged[at] = rng.integers(256)
        saved.write_bytes(damaged)
        try:
            read_recording(saved)
        except RecordingError as error:
            assert str(error).startswith(saved.name)
            refused += 1
    assert refused >= 20


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.wav", b"", "empty"),
        ("a.wav", None, "does not exist"),
        ("a.docx", b"PK", r"format is unknown.*\.tdms"),
        ("a.csv", b"time,x\n", "no columns of numbers"),
        ("a.csv", b"0.5\n0.1\n0.3\n", r"no sample rate.*`sample_rate = 12000`.*dataset\.toml"),
    ],
)
def test_messages(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(RecordingError, match=message):
        read_recording(tmp_path / name)


def test_a_wav_file_that_is_still_being_written(tmp_path, signal):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 12000, 2) as growing:
        growing.write(signal.T)
        with pytest.raises(RecordingError, match=r"unfinished|truncated"):
            read_recording(tmp_path / "a.wav")


@pytest.mark.parametrize(("declared", "rate"), [(None, 12000), (12001, 12001), (48000, 12000)])
def test_a_declared_rate_only_refines_the_files_own(record, declared, rate):
    assert read_recording(record("a.wav"), declared).sample_rate == rate
    assert read_recording(record("a.wav"), setup=Setup(sample_rate=declared)).sample_rate == rate


def test_another_runs_variables_are_never_taken_silently(tmp_path, signal):
    path = tmp_path / "99.mat"
    runs = {"X098_DE_time": signal[1], "X099_DE_time": signal[0], "X099_FE_time": signal[1]}
    savemat(path, runs | {"X099RPM": 1750})
    listed = r'X098_DE_time, X099_DE_time.*dataset.toml.*`variable = "\*{stem}_DE_time"`'
    for variable in ((), ("*_DE_time",)):
        with pytest.raises(RecordingError, match=listed):
            read_recording(path, 12000, setup=Setup(variable=variable))
    setup = Setup(variable=("X*{stem}_DE_time", "*_FE_time"))
    np.testing.assert_array_equal(read_recording(path, 12000, setup=setup).samples, signal)
    with pytest.raises(RecordingError, match="no variable 'acc', only these: X098"):
        read_recording(path, 12000, setup=Setup(variable=("acc",)))


@pytest.mark.parametrize(
    ("beside", "rate"),
    [
        ({"Fs": 5120}, 5120),
        ({"sampling_rate": "5.12 kHz", "rate": 25}, 5120),
        ({"dt": 1 / 5120}, 5120),
        ({"t": np.arange(1200) / 5120, "gear_teeth": [32, 96]}, 5120),
        ({"time_ms": np.arange(1200) / 5.12}, 5120),
    ],
)
def test_a_rate_beside_the_data_is_found(tmp_path, signal, beside, rate):
    savemat(tmp_path / "a.mat", {"acc": signal, **beside})
    np.savez(tmp_path / "a.npz", acc=signal.T, **beside)
    for name in ("a.mat", "a.npz"):
        recording = read_recording(tmp_path / name)
        assert recording.sample_rate == rate
        np.testing.assert_array_equal(recording.samples, signal)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"freq": np.arange(99.0), "amplitude": np.cos(np.arange(99))}, "spectrum"),
        ({"x": np.ones(99) * 1j}, "spectrum"),
        ({"x": np.ones(99), "fs": 1000, "sr": 2000}, "several sample rates, 1000 and 2000"),
        ({"fs": 1000}, "no signal"),
        ({"x": np.array([{}, {}])}, "pickled"),
        ({"x": np.ones((300, 400)), "fs": 1000}, "300 channels; the limit is 256"),
    ],
)
def test_what_is_no_signal_is_named(tmp_path, variables, message):
    np.savez(tmp_path / "a.npz", **variables)
    with pytest.raises(RecordingError, match=message):
        read_recording(tmp_path / "a.npz")


def test_parquet_as_pandas_saves_it(tmp_path, signal):
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(1200) * 125, unit="us")
    frame = pd.DataFrame({"a [g]": signal[0], "b": signal[1], "note": "ok"}, index=times)
    frame.to_parquet(tmp_path / "a.parquet")
    recording = read_recording(tmp_path / "a.parquet")
    assert (recording.channel_names, recording.units) == (("a", "b"), ("g", ""))
    assert recording.sample_rate == 8000


def test_tdms_groups_and_channels_can_be_named(tmp_path, signal):
    path, timing = tmp_path / "a.tdms", {"wf_increment": 0.001}
    with TdmsWriter(path) as writer:
        slow = ChannelObject("two", "oil", np.array([60.0, 59, 61]), {"wf_increment": 0.4})
        fast = [
            ChannelObject(g, "acc", x, timing) for g, x in zip(("one", "two"), signal, strict=True)
        ]
        writer.write_segment([*fast, slow])
    for variable, message in (((), "groups: one, two"), (("two",), "two/acc, two/oil")):
        with pytest.raises(RecordingError, match=message):
            read_recording(path, setup=Setup(variable=variable))
    for variable, x in (("one", signal[:1]), ("two/acc", signal[1:])):
        np.testing.assert_array_equal(
            read_recording(path, setup=Setup(variable=(variable,))).samples, x
        )


def test_a_damaged_tdms_scaling_does_not_hang(tmp_path, signal):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("g", "c", signal[0], {"NI_Number_Of_Scales": 10**8})])
    with pytest.raises(RecordingError, match="scaling is damaged"):
        read_recording(tmp_path / "a.tdms")


def test_limits_are_held_against_headers_before_anything_is_unpacked(tmp_path, signal):
    import h5py

    with h5py.File(tmp_path / "v73.mat", "w") as file:
        file.create_dataset("x", (10**10,), "f8", chunks=True)
    variable = zlib.compress(np.array([14, 4 * 10**9], "<u4").tobytes())
    tag = np.array([15, len(variable)], "<u4").tobytes()
    (tmp_path / "v5.mat").write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + tag + variable)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", b"")
        archive.getinfo("x.npy").file_size = 3 * 10**9
    soundfile.write(tmp_path / "a.flac", signal.T, 12000)
    flac = bytearray((tmp_path / "a.flac").read_bytes())
    flac[22] = 0xFF  # the top of the sample count
    (tmp_path / "a.flac").write_bytes(flac)
    for name in ("v73.mat", "v5.mat", "a.npz", "a.flac"):
        with pytest.raises(RecordingError, match=r"unpacks to .* the limit is"):
            read_recording(tmp_path / name)


@pytest.mark.skipif(sys.platform == "win32", reason="the file would not be sparse")
def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(3 << 30)
    with pytest.raises(RecordingError, match="larger than the limit of 2 GiB"):
        read_recording(tmp_path / "a.csv")


def test_a_wav_file_in_a_data_set_needs_no_heavy_library(record):
    path = record("a.wav")
    path.with_name("labels.csv").write_text("file,faults,rpm\na.wav,ok,900\n", encoding="utf-8")
    script = (
        "import sys; from sfd_core.data import quality, readers;"
        "from sfd_core.data.dataset import sources, splits;"
        "readers.read_recording(sources.find_recordings(sys.argv[1:])[0].path);"
        "print({'pandas', 'scipy', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b"set()"


def test_a_recording_takes_any_orientation(signal):
    frozen = signal[0].copy()
    frozen.flags.writeable = False
    for samples in (frozen, frozen[:, None], frozen[None], frozen.tolist()):
        np.testing.assert_array_equal(Recording(samples, 12000).samples, signal[:1])
    np.testing.assert_array_equal(Recording(signal.T, 12000).samples, signal)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 2], [3]], 100), "differ in length"),
        ((["a", "b"], 100), "not numbers"),
        ((np.ones((2, 3, 4)), 100), r"shape \(2, 3, 4\)"),
        (([1, 2], 0), "sample rate must be a positive number"),
        (([1, 2], 100, ("a", "b")), "2 channel_names are given for 1 channels"),
    ],
)
def test_a_recording_refuses_nonsense(arguments, message):
    with pytest.raises(RecordingError, match=message):
        Recording(*arguments)
