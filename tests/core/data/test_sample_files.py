"""Public files as acquisition software saves them, against the values that other tools read."""

import json

import numpy as np
import pytest

from sfd_core.checking import check_dataset
from sfd_core.data.labels.sheet import read_sheet
from sfd_core.data.readers import read_recording
from sfd_core.data.setup import Setup
from sfd_core.errors import DatasetError, RecordingError

# The shape, the rate (None if the file has none), and the first sample where it is published.
READABLE = {
    "tdms/raw1.tdms": ((7, 2000), 50000, -0.18402661),
    "tdms/big_endian.tdms": ((2, 3500), 1000, None),
    "tdms/raw_timestamps.tdms": ((1, 128), 1000, None),
    "lvm/short.lvm": ((2, 10), 25600, 0.914018),
    "lvm/long_single_header_multi_ch.lvm": ((3, 16384), 1023.54, 0.05253),
    "lvm/multi_time_column.lvm": ((2, 3), 51200, -0.035229),
    "lvm/no_decimal_separator.lvm": ((3, 4), 4000, -0.008807),
    "lvm/with_empty_fields.lvm": ((7, 7), 1000, -0.011923),
    "uff/Sample_UFF58_ascii.uff": ((1, 79292), 65536, -0.0147553),
    "uff/Sample_UFF58b_bin.uff": ((1, 79292), 65536, -0.01475526),
    "uff/binary8byte.uff": ((1, 250), 100, None),
    "uff/time-history-not-all-columns-filled.uff": ((1, 13), 20000, -3.81956),
    "uff/noise_1Pa_RMS.uff": ((1, 20480), 2048, 0.0770220867288),
    "mat5/mfpt_InnerRaceFault_vload_1.mat": ((1, 146484), 48828, -0.1762558),
    "mat5/cwru_IR028_0.mat": ((1, 120801), None, 1.8379673),
    "mat5/testdouble_6.1_SOL2.mat": ((1, 9), None, None),
    "mat73/testhdf5_7.4_GLNX86.mat": ((1, 9), None, None),
    "wav/test-8000Hz-le-3ch-5S-24bit.wav": ((3, 5), 8000, -1),
    "wav/test-8000Hz-be-3ch-5S-24bit.wav": ((3, 5), 8000, -1),
    "wav/test-8000Hz-le-3ch-5S-24bit-rf64.wav": ((3, 5), 8000, -1),
    "wav/test-8000Hz-le-2ch-1byteu.wav": ((2, 800), 8000, 0.0625),
    "wav/test-48000Hz-2ch-64bit-float-le-wavex.wav": ((2, 480), 48000, None),
    "wav/test-44100Hz-le-1ch-4bytes.wav": ((1, 4410), 44100, None),
    "wav/sounddevices_A101_3.WAV": ((2, 48044), 48000, -0.08807588),
    "wav/nuendo_3ch_24bit_extensible.wav": ((3, 48000), 48000, 0),
    "wav/pcmwaveformat-24bit-4byte-48kHz-stereo.wav": ((2, 2), 48000, -96 / 2**23),
    "wav/waveformatextensible-24bit-192kHz-mono.wav": ((1, 4), 192000, -17 / 2**23),
    "csv/preamble_repeated_time_columns.csv": ((13, 100), 1e6, 1),
    "csv/DS1052E.csv": ((2, 8192), 5e8, 1.72),
    "csv/DS2072A-1.csv": ((2, 1400), 2e5, 0.024),
    "csv/DS1102E-D.csv": ((2, 600), 5e5, -1.28),
    "csv/no_header_two_channels.csv": ((2, 4000), None, -0.031620555),
    "csv/tab_decimal_comma.csv": ((2, 1500), 150, 1.53771),
}
REFUSED = {
    "tdms/Digital_Input.tdms": "several groups.*All Data.*Level1.*Level2.*`variable = ",
    "lvm/with_comments.lvm": "uneven",
    "uff/non_ascii_header.uff": "spectrum",
    "uff/sample_dataset58_psd.uff": "spectrum",
    "uff/electric_motor_vibration_noct_dewe.uff": "spectrum",
    "uff/testlab_geometry_only.uff": "geometry",
    "mat5/gearbox_health_60_1.mat": r"several variables: health_60_1\{1\}, health_60_1\{2\}",
    "mat5/teststruct_7.4_GLNX86.mat": "several variables.*doublefield.*complexfield",
    "mat5/testmulti_7.4_GLNX86.mat": "several variables: a, theta",
    "mat73/testfile1.mat": "several variables.*secondvar",
    "mat73/testfile14.mat": r"shape \(3, 1, 4, 2\)",
    "csv/semicolon_irregular_time.csv": "uneven, from 0.001 to 0.098",
    "csv/phone_accelerometer_quoted_header.csv": "uneven, from 0.005024 to 0.007507 s",
}


@pytest.fixture
def formats(shared):
    return shared / "data" / "formats"


@pytest.mark.parametrize("file", READABLE)
def test_listed_values(formats, file):
    shape, rate, first = READABLE[file]
    if rate is None:
        with pytest.raises(RecordingError, match="carries no sample rate"):
            read_recording(formats / file)
    recording = read_recording(formats / file, None if rate else 777)
    assert recording.samples.shape == shape
    assert recording.sample_rate == pytest.approx(rate or 777, rel=1e-5)
    if first is not None:
        assert recording.samples[0, 0] == pytest.approx(first, rel=1e-6)


@pytest.mark.parametrize("file", REFUSED)
def test_refusals(formats, file):
    with pytest.raises(RecordingError, match=REFUSED[file]):
        read_recording(formats / file, 12000)


@pytest.mark.parametrize(
    ("file", "variable", "shape"),
    [
        ("tdms/Digital_Input.tdms", ["*All Data"], (1, 20000)),
        ("mat5/gearbox_health_60_1.mat", ["*{1}", "*{2}", "*{3}"], (3, 2001)),
        ("mat5/testmulti_7.4_GLNX86.mat", ["a"], (3, 5)),
        ("mat73/testfile1.mat", ["secondvar"], (1, 4)),
    ],
)
def test_variable_settles_it(formats, file, variable, shape):
    setup = Setup(sample_rate=2000, variable=tuple(variable))
    assert read_recording(formats / file, setup=setup).samples.shape == shape


def test_a_rounded_step_yields_to_the_declared_rate(formats):
    recording = read_recording(formats / "lvm/long_single_header_multi_ch.lvm", 1024)
    assert (recording.sample_rate, recording.defect) == (1024, "")
    assert recording.units == ("g", "m/s^2", "m/s^2")


def test_empty_lvm_channels_keep_their_places(formats):
    samples = read_recording(formats / "lvm/with_empty_fields.lvm").samples
    assert np.isnan(samples).all(axis=1).tolist() == [0, 0, 1, 1, 1, 1, 0]


def test_instruments_layouts(shared):
    folder = shared / "data" / "layouts"
    for file, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        setup = Setup(**expected["dataset_toml"])
        if expected["must_refuse"]:
            with pytest.raises(RecordingError, match="spectrum"):
                read_recording(folder / file, setup=setup)
            continue
        recording = read_recording(folder / file, setup=setup)
        assert recording.samples.shape == (expected["channels"], expected["samples"]), file
        assert recording.samples[0, :3].tolist() == expected["first_three"], file
        assert recording.sample_rate == (expected["sample_rate"] or setup.sample_rate), file
        if "names" in expected:
            assert list(recording.channel_names) == expected["names"]
            assert list(recording.units) == expected["units"]


@pytest.mark.parametrize(
    ("file", "time"),
    [
        ("tdms/raw1.tdms", "2016-12-15T22:35:21+00:00"),
        ("lvm/short.lvm", "2013-02-19T09:51:40.727189"),
        ("uff/Sample_UFF58b_bin.uff", "2016-04-18T13:49:58"),
        ("wav/sounddevices_A101_3.WAV", "2018-12-31T12:40:06"),
    ],
)
def test_time_stamps(formats, file, time):
    assert read_recording(formats / file).time.isoformat() == time


def test_real_label_sheets(formats):
    sheet = read_sheet(formats / "labels/vibdata_HUST.csv")
    row = sheet.rows[0][1]
    assert (len(sheet.rows), sheet.problems) == (99, [])
    assert (row["file"], row["faults"]) == ("HUST bearing dataset/I404.mat", "41")
    assert row["sample_rate"] == 51200
    with pytest.raises(DatasetError, match="no header with a `file` column"):
        read_sheet(formats / "labels/phm2009_VidData.xls")


@pytest.mark.parametrize("name", ["spur", "helical"])
def test_real_gearbox_recordings_have_no_problem(shared, name):
    assert {each.severity for each in check_dataset(shared / "data" / "phm09" / name)} <= {"note"}
