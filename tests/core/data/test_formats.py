"""What each binary or fixed format may hold beside plain samples."""

import struct
import tracemalloc
from datetime import datetime
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from sfd_core.data.readers import read_recording
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError


def only(*names):
    return pytest.mark.parametrize("saved", names, indirect=True)


def edit(path, old, new, count=-1):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, count))
    return path


@only("a.wav", "a.flac", "a.csv", "a.mat", "v73.mat", "a.tdms", "a.lvm", "a.uff", "a.parquet")
def test_a_file_without_its_extension_is_known_by_its_content(saved, signal):
    renamed = saved.rename(saved.with_name("2004.02.12.10.32.39"))
    np.testing.assert_allclose(read_recording(renamed).samples, signal, atol=2e-7)


@only("a.wav")
@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF000, 0x7FFFEFFC])
def test_a_streamed_wav_file_is_whole(saved, signal, size):
    data = bytearray(saved.read_bytes())
    struct.pack_into("<I", data, 4, min(size + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, data.index(b"data") + 4, size)
    saved.write_bytes(data)
    np.testing.assert_allclose(read_recording(saved).samples, signal, atol=2e-7)


@only("a.flac")
def test_a_flac_file_of_unknown_length(saved, signal):
    data = bytearray(saved.read_bytes())
    data[22:42] = bytes(20)  # the sample count and the checksum
    saved.write_bytes(data)
    np.testing.assert_allclose(read_recording(saved).samples, signal, atol=2e-7)


@pytest.mark.parametrize("kind", ["W64", "AIFF", "RF64"])
def test_other_containers_named_wav_are_checked_too(tmp_path, signal, kind):
    soundfile.write(path := tmp_path / "a.wav", signal.T, 12000, format=kind)
    assert read_recording(path).samples.shape == signal.shape
    path.write_bytes(path.read_bytes()[:2500])
    with pytest.raises(RecordingError, match="truncated"):
        read_recording(path)


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_the_date_tag_of_an_audio_file(tmp_path, signal, name):
    with soundfile.SoundFile(tmp_path / name, "w", 12000, 2) as sound:
        sound.date = "2025-01-31T08:00:00"
        sound.write(signal.T)
    assert read_recording(tmp_path / name).time == datetime(2025, 1, 31, 8)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mat", "a.npy"])
def test_a_long_recording_is_not_held_needlessly(tmp_path, writers, name):
    samples = np.random.default_rng(0).normal(0, 0.1, (2, 600_000))
    (np.save if name == "a.npy" else writers[name])(tmp_path / name, samples)
    usual = read_recording(tmp_path / name, 12000).samples  # also does the imports
    tracemalloc.start()
    compact = read_recording(tmp_path / name, 12000, compact=True).samples
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (2.2 if name == "a.mat" else 1.3) * compact.nbytes
    assert compact.itemsize == (4 if name in ("a.wav", "a.flac") else 8)
    np.testing.assert_array_equal(compact, usual)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_no_bit_of_a_wav_file_is_lost(tmp_path, signal, subtype):
    soundfile.write(path := tmp_path / "a.wav", signal.T, 12000, subtype)
    exact = soundfile.read(path)[0].T
    np.testing.assert_array_equal(read_recording(path).samples, exact, strict=True)
    np.testing.assert_array_equal(read_recording(path, compact=True).samples, exact)


@pytest.mark.parametrize(("kind", "size"), [("i2", 4), ("f4", 4), (">f4", 4), ("i4", 8)])
def test_compact_samples_are_as_narrow_as_the_file_allows(tmp_path, signal, kind, size):
    np.save(path := tmp_path / "a.npy", values := (signal.T * 10**4).astype(kind, order="C"))
    compact, usual = (read_recording(path, 12000, compact=c).samples for c in (True, False))
    assert (compact.itemsize, usual.itemsize, usual.flags.c_contiguous) == (size, 8, True)
    np.testing.assert_array_equal(compact, values.T)


def tdms(path, values, **properties):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("run", "acc", values, properties)])
    return path


def test_tdms_in_milliseconds_with_its_start(tmp_path, signal):
    timing = {"wf_increment": 1 / 12, "wf_xunit_string": "ms"}
    start = np.datetime64("2025-01-31T08:00:00")
    recording = read_recording(tdms(tmp_path / "a.tdms", signal[0], **timing, wf_start_time=start))
    assert recording.sample_rate == 12000
    assert recording.time.isoformat() == "2025-01-31T08:00:00+00:00"


def test_tdms_counts_are_never_taken_for_scaled_values(tmp_path, signal):
    path, counts = tmp_path / "a.tdms", (signal[0] * 1e4).astype("i2")
    scale = {"NI_Scale[0]_Scale_Type": "MapRanges", "unit_string": "g", "wf_increment": 1e-4}
    with pytest.raises(RecordingError, match=r"raw counts.*MapRanges"):
        read_recording(tdms(path, counts, **scale))
    assert read_recording(tdms(path, signal[0], **scale, NI_Scaling_Status="scaled")).units == (
        "g",
    )


SPECIAL = b"***Start_Special***\nPacket\t1\n\n\t1\t2\n***End_Special***\n"
LVM_CHANGES = {
    "milliseconds": (
        b"Delta_X\t8.333333E-05\t8.333333E-05",
        b"X_Unit_Label\tms\nDelta_X\t.0833333",
    ),
    "special block": (b"Channels", SPECIAL + b"Channels"),
    "special block in the rows": (b"Comment\n", b"Comment\n" + SPECIAL),
    "comments": (b"00\n", "00\tgeprüft\n".encode("cp1252"), 3),
    "commas": (b"\t", b","),
    "decimal commas": (b".", b","),
    "trailing spaces": (b"\n", b" \n"),
    "CRLF": (b"\n", b"\r\n"),
}


@only("a.lvm")
@pytest.mark.parametrize("change", LVM_CHANGES)
def test_lvm_variants(saved, signal, change):
    recording = read_recording(edit(saved, *LVM_CHANGES[change]))
    np.testing.assert_allclose(recording.samples, signal, atol=2e-7)
    assert recording.sample_rate == pytest.approx(12000, rel=1e-6)
    assert (recording.units, recording.defect) == (("g", "g"), "")


@only("a.lvm")
def test_lvm_segments_are_joined_and_odd_rows_keep_their_places(saved, signal):
    rows = saved.read_bytes().splitlines(keepends=True)
    for at in (13, 14, 500, -1):
        rows[at] = rows[at].replace(b"\n", b"\tnote\n")
    saved.write_bytes(b"".join([*rows, b"\t\n", b"Notes\tagain\n", *rows[6:], b"\n"]))
    recording = read_recording(saved)
    np.testing.assert_allclose(recording.samples, np.tile(signal, 2), atol=2e-7)
    assert recording.defect == ""


@only("a.uff", "binary.uff")
@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_uff_units_in_any_encoding(saved, encoding):
    edit(saved, b" g   ", " m/s²".encode(encoding))
    assert read_recording(saved).units == ("m/s²", "m/s²")


@only("a.uff")
@pytest.mark.parametrize(
    ("label", "unit", "factor"),
    [("NONE", "m/s²", 1e-3), ("m/s2", "m/s²", 1e-3), ("mm/s2", "mm/s2", 1), ("g", "g", 1)],
)
def test_uff_in_millimetres(saved, signal, label, unit, factor):
    factors = "  1.00000000000000000D+03" * 2 + "  1.00000000000000000D+00\n  2.7315D+02"
    units = f"    -1\n   164\n         5mm (milli newton)            2\n{factors}\n    -1\n"
    saved.write_bytes(units.encode() + edit(saved, b" g    ", f" {label:5}".encode()).read_bytes())
    recording = read_recording(saved)
    np.testing.assert_allclose(recording.samples, signal * factor, atol=1e-9)
    assert recording.units == (unit, unit)


@only("a.uff", "binary.uff")
def test_uff_blocks_follow_on_or_are_asked_about(saved, signal, follow_advice):
    first, joined = saved.read_bytes(), np.tile(signal, 2)
    saved.write_bytes(first + first.replace(b"1  0.00000E+00", b"1  1.00000E-01"))
    np.testing.assert_allclose(read_recording(saved).samples, joined, atol=2e-7)
    saved.write_bytes(first + first.replace(b"1  0.00000E+00", b"1  6.00000E+01"))
    np.testing.assert_allclose(follow_advice(saved).samples, joined, atol=2e-7)


@only("a.uff")
def test_uff_numbers_that_fill_their_fields(saved, signal):
    edit(edit(saved, b"E-0", b"D-00"), b" -", b"-")
    edit(saved, b"   -1\r", b"    -1\r")
    np.testing.assert_allclose(read_recording(saved).samples, signal, atol=2e-7)


def test_a_matlab_table_is_refused_by_name(tmp_path, signal):
    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    flags, shape = (
        element(kind, struct.pack("<II", *v)) for kind, v in ((6, (13, 0)), (5, (6, 1)))
    )
    numbers = struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1)
    handle = element(14, flags + shape + element(1, b"") + element(6, numbers))
    names = b"".join(element(1, name) for name in (b"run", b"MCOS", b"timetable"))
    savemat(classic := tmp_path / "a.mat", {"fs": 12000, "acc": signal.T})
    with classic.open("ab") as file:
        file.write(element(14, element(6, struct.pack("<II", 17, 0)) + names + handle))
    with h5py.File(tmp_path / "b.mat", "w") as file:
        file.create_dataset("run", data=np.ones(6, "u4")).attrs["MATLAB_class"] = b"timetable"
    for path in (classic, tmp_path / "b.mat"):
        with pytest.raises(RecordingError, match="run is a MATLAB timetable"):
            read_recording(path, 12000)
    assert read_recording(classic, setup=Setup(variable="acc")).samples.shape == signal.shape


def test_parquet_with_decimals_and_a_range_of_times(tmp_path, signal):
    columns = {"a": [Decimal(f"{value:.6f}") for value in signal[0]], "b": signal[1]}
    index = pd.RangeIndex(0, 125 * 1200, 125, name="time_us")
    pd.DataFrame(columns, index).to_parquet(tmp_path / "a.parquet")
    recording = read_recording(tmp_path / "a.parquet")
    np.testing.assert_allclose(recording.samples, signal, atol=1e-12)
    assert recording.sample_rate == 8000
