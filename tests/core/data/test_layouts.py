"""Instruments' own text and MATLAB layouts: read right, or refused with advice that works."""

import numpy as np
import pytest
from scipy.io import savemat

from sfd_core.data.readers import read_recording
from sfd_core.data.readers.clock import counts
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

N, RATE = 1200, 2000
X = np.random.default_rng(3).normal(size=(3, N)).round(4)
ROW = np.arange(N)
T = ROW / RATE


def lines(*columns, separator=","):
    cells = (np.broadcast_to(column, N).tolist() for column in columns)
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*cells, strict=True))


def clock(start):
    """Hours, minutes, seconds and microseconds."""
    micro = round(start * 1e6) + 500 * ROW
    return micro // 3_600_000_000 % 24, micro // 60_000_000 % 60, micro // 10**6 % 60, micro % 10**6


def stamps(form, start=36_000):
    return [form.format(*parts) for parts in zip(*clock(start), strict=True)]


def wave(values, separator=";"):
    return separator.join(map(str, values))


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.csv"):
        if isinstance(content, dict):
            savemat(path := tmp_path / name.replace(".csv", ".mat"), content)
        else:
            (path := tmp_path / name).write_text(content, encoding="utf-8")
        return path

    return save


BODY = lines(*X)
WITH_THEIR_RATE = {
    "time that restarts": lines(T[ROW % 256], *X),
    "named time that restarts": "Time (s),x,y,z\n" + lines(T[ROW % 500], *X),
    "time last": lines(*X, T),
    "milliseconds that wrap": "ms,x,y,z\n" + lines((ROW / 2 + 700) % 1000, *X),
    "named clock": "hour,minute,second,microsecond,x,y,z\n" + lines(*clock(3599.8), *X),
    "counter of four": "t,n,x,y,z\n" + lines(T, ROW % 4, *X),
    "counter last": "t,x,y,z,seq\n" + lines(T, *X, (ROW + 65_000) % 65_536),
    "countdown": "t,left,x,y,z\n" + lines(T, 255 - ROW % 256, *X),
    "block number": "t,x,block,y,z\n" + lines(T, X[0], ROW // 512, *X[1:]),
    "angle": "fs = 2000\nangle (deg),x,y,z\n" + lines((ROW * 3.7 % 360).round(1), *X),
    "third colon": lines(stamps("{:02}:{:02}:{:02}:{:06}"), *X),
    "third colon, no zeros": lines(stamps("{}:{}:{}:{}"), *X),
    "minutes and seconds": lines(stamps("{1:02}:{2:02}.{3:06}"), *X),
    "past midnight": lines(stamps("{:02}:{:02}:{:02}.{:06}", 86_399.9), *X),
    "month by name": lines(stamps("31-Jan-2025 {:02}:{:02}:{:02}.{:06} AM"), *X),
    "epoch in ms": "timestamp,x,y,z\n" + lines(1.75e12 + ROW / 2, *X),
    "epoch in us, unnamed": lines(1_750_000_000_000_000 + 500 * ROW, *X),
    "jitter": "t (s),x,y,z\n" + lines(T + np.r_[0, 7e-5 * np.sin(ROW[2:]), 0], *X),
    "output data rate": "ODR: 2 kHz\n" + BODY,
    "rate with a unit": "Rate = 2000 S/s\n" + BODY,
    "a sensor's rate": "# Accelerometer sampling rate: 2000\n" + BODY,
    "step in the axis's unit": "X Units,ms\nDelta X,0.5\n" + BODY,
    "time in the axis's unit": "X-axis unit: ms\ntime,x,y,z\n" + lines(T * 1000, *X),
    "values below their keys": "Gain,Fs,Range\n10,2000,5\nx,y,z\n" + BODY,
    "value below its key": "Sample rate (Hz)\n2000\n" + BODY,
    "keyed rows": "Gain,1,1,1\nHResolution,5e-4,5e-4,5e-4\n" + lines("", *X),
    "shaft and sample rate": {"acc": X.T, "fs": 24.6, "sr": RATE},
    "unnamed time vector": {"a": X.T, "b": T},
    "own time vector": {"acc": X.T, "acc_time": T, "Sample_rate": 20_000},
    "index beside the rate": {"acc": X.T, "k": ROW, "fs": RATE},
    "axis in ms": {"s": {"x_values": {"increment": 0.5, "unit": "ms"}, "y": {"values": X.T}}},
}
WITH_A_DECLARED_RATE = {
    "clock": lines(*clock(33_667.2), *X),
    "clock at midnight": lines(*clock(0.1), *X),
    "clock past the hour": lines(*clock(35_999.7), *X, separator=";"),
    "clock last": lines(*X, *clock(33_667.2)),
    "date and clock": lines(2025, 1, 31, *clock(33_667.9), *X),
    "ticks": lines(ROW * 16 % 4096, *X),
    "time in days": "time,x,y,z\n" + lines(T / 86_400, *X),
    "row numbers headed as seconds": "time (s),x,y,z\n" + lines(ROW, *X),
    "one stamp a second": "timestamp,x,y,z\n" + lines(1_750_000_000 + (ROW + 1500) // RATE, *X),
    "full scale": "FS = 16\n" + BODY,
    "shaft frequency": {"data": X.T, "fs": 24.6},
    "waves by sensor": "sensor,values\n" + "".join(f"{n},{wave(x)}\n" for n, x in enumerate(X)),
    "quoted waves": "".join(f'{n},"[{wave(x, ", ")}]"\n' for n, x in zip("xyz", X, strict=True)),
    "waves with spaces": "".join(f"{n};{wave(x, ' ')};ok\n" for n, x in zip("xyz", X, strict=True)),
    "waves in one row": "id,x,y,z\n7," + ",".join(map(wave, X)),
    "ids before rows": "channel,data\n" + "".join(f"{n},{wave(x, ',')}\n" for n, x in enumerate(X)),
}


@pytest.mark.parametrize("layout", WITH_THEIR_RATE | WITH_A_DECLARED_RATE)
def test_the_channels_and_the_rate_are_found(save, layout):
    declared = RATE if layout in WITH_A_DECLARED_RATE else None
    recording = read_recording(save((WITH_THEIR_RATE | WITH_A_DECLARED_RATE)[layout]), declared)
    np.testing.assert_array_equal(recording.samples, X)
    assert recording.sample_rate == pytest.approx(RATE, rel=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y,z\ns,g,g,V\nDC,AC,AC,DC\nGain,100,100,high\n" + lines(T, *X),
        "Name,x,y,z\nUnit,g,g,V\nCoupling,AC,AC,DC\nfs,2000,2000,2000\n" + lines("", *X),
        "Legend,x (g),y (g),z (V)\n\nTime first, then the channels\n" + lines(T, *X),
        "t,x [g],y [g],z [V]\nfilter on,filter on,filter on,filter on\n" + lines(T, *X),
    ],
    ids=range(4),
)
def test_names_and_units_far_above_the_numbers(save, text):
    recording = read_recording(save(text))
    assert (recording.channel_names, recording.units) == (("x", "y", "z"), ("g", "g", "V"))


def test_no_vibration_or_tachometer_is_taken_for_a_counter():
    rng = np.random.default_rng(0)
    for _ in range(300):
        phase = np.arange(rng.integers(256, 3000)) * 10 ** rng.uniform(-2, -0.4) + rng.random()
        tone = np.sin(2 * np.pi * phase) + rng.choice([0, 0.01, 1]) * rng.normal(size=len(phase))
        pulses = 5 * (phase % 1 < rng.uniform(0.02, 0.9))
        assert not any(map(counts, (tone, np.round(tone * rng.choice([1, 3, 100])), pulses)))


@pytest.mark.parametrize("columns", [(T, 0, *X), (0, T, *X), (X[0], 0, 0, ROW, X[1])])
def test_a_dead_sensor_beside_a_counter_stays_a_channel(save, columns):
    assert len(read_recording(save(lines(*columns)), RATE).samples) == 4


@pytest.mark.parametrize("channel", ["angle", 4])
def test_an_angle_may_be_the_tachometer(save, channel):
    path = save("x,y,z,angle\n" + lines(*X, ROW * 3 % 360))
    assert len(read_recording(path, RATE, setup=Setup(tacho={"channel": channel})).samples) == 4


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (lines(*clock(33_667.2), *X), {}),
        ("time,x,y,z\n" + lines(ROW * 500_000, *X), {}),
        ("t (s),x,y,z\n" + lines(T + 2.2e-4 * (ROW == 99), *X), {}),
        ("2000,2000,2000\n1200,1200,1200\n" + BODY, {"sample_rate": RATE}),
        ("1,2,3\n4,5,6\nstart of data\n" + BODY, {"sample_rate": RATE}),
        ({"data": X.T, "fs": 240}, {"sample_rate": RATE}),
        ("FS: 200\n" + BODY, {"sample_rate": RATE}),
        ({"slow": X[0, :100], "fast": X.T, "fs": RATE}, {}),
    ],
    ids=range(8),
)
def test_a_refusals_advice_gives_the_right_reading(save, follow_advice, content, keys):
    recording = follow_advice(save(content), **keys)
    np.testing.assert_array_equal(recording.samples, X)
    assert recording.sample_rate == RATE


def test_the_advised_variable_fits_the_other_files(save):
    path = save({"X118_DE_time": X[0], "X118_FE_time": X[1], "X118RPM": 1796}, "B007_0.csv")
    with pytest.raises(RecordingError, match=r'`variable = "\*_DE_time"`'):
        read_recording(path, RATE)


@pytest.mark.parametrize("key", ["{n},", "2025-01-31 08:00:{n:02},", "7,{n},", "ok,", ""])
def test_rows_that_may_be_records_are_not_taken_for_channels(save, follow_advice, key):
    records = np.tile(X.reshape(12, -1), (2, 1))
    path = save("".join(f"{key.format(n=n)}{wave(x)}\n" for n, x in enumerate(records)))
    assert follow_advice(path, sample_rate=RATE).samples.tolist() == [records.ravel().tolist()]
    assert read_recording(path, RATE, setup=Setup(records=False)).samples.shape == (24, 300)


@pytest.mark.parametrize(
    "content",
    [
        "Horizontal Units,kHz\nX,Y\n" + lines(T, X[0]),
        "Domain: Frequency\n" + BODY,
        "x unit:\nHz\n" + lines(X[0]),
        "X [CPM],amplitude\n" + lines(ROW * 60, X[0]),
        "bin,freq_Hz,amplitude\n" + lines(ROW, ROW * 1.25, X[0]),
        {"y": X[0], "x_unit": "Hz", "dx": 0.005},
        {"amplitude": X[0], "freq_axis": ROW / 4},
    ],
    ids=range(7),
)
def test_an_axis_in_hz_is_a_spectrum(save, content):
    with pytest.raises(RecordingError, match="spectrum"):
        read_recording(save(content), RATE)


def test_a_row_lost_from_a_wrapping_counter_is_noticed(save):
    with pytest.raises(RecordingError, match=r"uneven.*sample 701"):
        read_recording(save(lines((ROW + (ROW >= 700)) % 256, *X)), RATE)


def test_the_setup_says_it_outright(save):
    head = "1,2,3,4,5,6\n" * 9000 + "state,a,oil,x,y,z\n"
    path = save(head + lines("ok", T, 60 + X[0] / 9, *X))
    for keys in ({"time_column": "a", "ignore_columns": "oil"}, {"ignore_columns": 3}):
        recording = read_recording(path, setup=Setup(skip_rows=9000, **keys))
        np.testing.assert_array_equal(recording.samples, X)
        assert (recording.sample_rate, recording.channel_names) == (RATE, ("x", "y", "z"))
    path = save("time,pc,x,y,z\n" + lines(np.sort(X[0]), T, *X))
    assert read_recording(path, setup=Setup(time_column=2)).sample_rate == RATE
    with pytest.raises(RecordingError, match="no column 'clock', the `time_column`"):
        read_recording(save(BODY), setup=Setup(time_column="clock"))


def test_a_file_is_read_with_its_own_keys_and_else_as_in_training():
    trained = Setup(rpm=900, skip_rows=3, records=True, variable="acc")
    merged = Setup(records=False, variable="x").for_reading(trained)
    assert merged == Setup(skip_rows=3, records=False, variable="x")


@pytest.mark.parametrize(
    ("content", "time"),
    [
        ("Date,2025-01-31\nTime,08:00:05\n" + BODY, "2025-01-31T08:00:05"),
        (
            "Calibration date: 2019-05-05\nStart time: 31.01.2025 08:00\n" + BODY,
            "2025-01-31T08:00:00",
        ),
        (
            lines(stamps("2025-01-31T{:02}:{:02}:{:02}.{:06}+01:00"), *X),
            "2025-01-31T10:00:00+01:00",
        ),
        (lines("1/31/2025", stamps("{:02}:{:02}:{:02}.{:06}"), *X), "2025-01-31T10:00:00"),
        (lines(1_738_310_400 + T, *X), "2025-01-31T08:00:00+00:00"),
        ({"acc": X.T, "date": "31-Jan-2025 08:00:00"}, "2025-01-31T08:00:00"),
        ("Date: 1/2/2025\n" + BODY, None),
        (BODY, None),
    ],
    ids=range(8),
)
def test_when_it_was_recorded(save, content, time):
    found = read_recording(save(content), RATE).time
    assert (found and found.isoformat()) == time
