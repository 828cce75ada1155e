import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from sfd_core.data.channels import ChannelLayout
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.quality import SignalSpec, prepare
from sfd_core.data.readers import read_recording
from sfd_core.data.recording import Recording
from sfd_core.data.setup import Setup, Tacho
from sfd_core.data.signal.defects import channel_defect
from sfd_core.errors import DatasetError, RecordingError

N = 24000
NOISE = np.random.default_rng(3).normal(size=(3, N))
TIME = np.arange(N) / 12000
PULSES = (np.sin(2 * np.pi * 200 * TIME + 0.1) > 0) * 5.0
WITH_TACHO = Setup(channels=(1, 2), tacho=Tacho(3, 10))


def spec(setup=None, names=("", ""), unit=""):
    layout = ChannelLayout.of(setup or Setup(), [names])
    return SignalSpec(setup or Setup(), 12000, layout, (unit,) * len(layout.vibration))


def spoilt(start, stop, values):
    x = NOISE[0].copy()
    x[start:stop] = values
    return x


SOUND = {
    "noise": NOISE[0],
    **{f"noise of {lsb} bits": (NOISE[0] * lsb).round() for lsb in (0.4, 1, 3, 30)},
    "slow and quantised": np.convolve(NOISE[0], np.hanning(60) / 2, "same").round(),
    "sine": np.sin(2 * np.pi * 437.3 * TIME),
    "sine in step with the clock": np.sin(2 * np.pi * 1000 * TIME),
    "quantised sine": (20 * np.sin(2 * np.pi * 437.3 * TIME)).round(),
    "impacts": 0.01 * NOISE[0] + np.exp(-(TIME % 0.05) * 600) * np.sin(2 * np.pi * 3001 * TIME),
    "one knock": spoilt(500, 520, 300 * NOISE[1, :20]),
    "a few leading zeros": spoilt(0, 40, 0),
}
BAD = {
    "constant": (np.full(N, 0.3), "dead"),
    "one toggling bit": ((NOISE[0] > 2) * 1.0, "dead"),
    "NaN": (spoilt(5, 6, np.nan), "1 missing, NaN"),
    "infinite": (spoilt(5, 7, np.inf), "2 missing, NaN or infinite"),
    **{f"clipped at {at}": (NOISE[0].clip(-at, at), "clipped") for at in (0.5, 2, 3)},
    "clipped below": (NOISE[0].clip(-2), "clipped"),
    "clipped and quantised": ((NOISE[0] * 200).round().clip(-400, 400), "clipped"),
    "saturated, then noise": (NOISE[0].clip(-2, 2) + 0.001 * NOISE[1], "clipped"),
    "clipped sine": (np.sin(2 * np.pi * 437.3 * TIME).clip(-0.9, 0.9), "clipped"),
    "short drop-out": (spoilt(9000, 9200, 0), "drops out.*200 of"),
    "stuck at the end": (spoilt(12000, N, 0.7), "drops out.*12,000 of"),
    "nearly all lost": (spoilt(1000, N, 0), "drops out"),
    "cable off": (spoilt(12000, N, 0.001 * NOISE[1, 12000:]), "drops out"),
}


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (2**-15, 0.01), (3e4, -1e6)])
class TestDefects:
    @pytest.mark.parametrize("name", SOUND)
    def test_sound(self, name, scale, offset):
        assert channel_defect(SOUND[name] * scale + offset) == ""

    @pytest.mark.parametrize("name", BAD)
    def test_bad(self, name, scale, offset):
        x, reason = BAD[name]
        with pytest.raises(RecordingError, match=f"channel 2 .*{reason}"):
            prepare(Recording([NOISE[1], x * scale + offset], 12000), spec())


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_bit_depth_and_offset_change_nothing(tmp_path, subtype):
    x = 0.01 * NOISE[:2]
    soundfile.write(tmp_path / "a.wav", x.T + 0.3, 12000, subtype)
    vibration = prepare(read_recording(tmp_path / "a.wav"), spec()).vibration
    np.testing.assert_allclose(vibration, x - x.mean(axis=1, keepdims=True), atol=2**-15)


@pytest.mark.parametrize(
    ("unit", "size"), [("m/s^2", 9.80665), ("m s-2", 9.80665), ("mg", 1000), ("", 1)]
)
def test_units_are_converted(unit, size):
    recording = Recording(size * NOISE[:2], 12000, units=(unit, unit))
    np.testing.assert_allclose(prepare(recording, spec(unit="g")).vibration, NOISE[:2], atol=0.02)


def test_a_faster_recording_keeps_the_trained_band_and_loses_the_rest():
    def tones(rate, *frequencies):
        return sum(np.sin(2 * np.pi * f * np.arange(2 * rate) / rate) for f in frequencies)

    fast = Recording(tones(51200, 437, 5900, 7001), 51200)
    measurement = prepare(fast, spec(names=("",)))
    np.testing.assert_allclose(measurement.vibration[0], tones(12000, 437, 5900), atol=1e-9)
    assert prepare(Recording(NOISE[:2], 11995), spec()).vibration.shape == (2, N)


@pytest.mark.parametrize(
    ("recording", "reason"),
    [
        (Recording(NOISE[:2], 8000), "8,000 Hz is too low.*12,000 Hz"),
        (Recording(NOISE[:2, :17], 12000), "too short: 17 samples"),
        (Recording(NOISE[:2, :600], 48000), "too short: 150 samples"),
        (Recording([], 12000), "too short: 0 samples"),
        (Recording(NOISE[0], 12000), "wrong channels: it has 1 channel, .* have 2"),
        (Recording(NOISE, 12000), "wrong channels: it has 3 channels"),
        (Recording(NOISE[:2], 12000, units=("g", "Volts")), "channel 2 is in Volts"),
        (Recording(NOISE[:2], 12000, defect="it is truncated"), "it is truncated"),
    ],
)
def test_invalid(recording, reason):
    with pytest.raises(RecordingError, match=reason):
        prepare(recording, spec(unit="g"))


def test_the_tachometer_is_no_vibration_and_may_be_missing():
    trained = spec(WITH_TACHO, ("", "", ""))
    measurement = prepare(Recording([*NOISE[:2], PULSES], 12000), trained)
    np.testing.assert_array_equal(measurement.tacho, PULSES)
    for channels in (NOISE[:2], [*NOISE[:2], np.zeros(N)]):
        without = prepare(Recording(channels, 12000), trained)
        np.testing.assert_array_equal(without.vibration, measurement.vibration)
        assert without.tacho is None
    with pytest.raises(RecordingError, match=r"channel 2 .*pulse signal"):
        prepare(Recording([NOISE[0], PULSES], 12000), trained)


@pytest.mark.parametrize(
    ("setup", "names", "picked"),
    [
        (WITH_TACHO, ("Tach", "OUT", "in"), ([2, 1], 0)),
        (WITH_TACHO, ("out", "in"), ([1, 0], None)),
        (WITH_TACHO, ("", "", ""), ([0, 1], 2)),
        (WITH_TACHO, ("x", "y", "z"), ([0, 1], 2)),
        (Setup(channels=("out (g)",)), ("oil", "tach", "in", "out"), ([3], None)),
        (Setup(tacho=Tacho("in")), ("", ""), ([0, 1], None)),
        (Setup(), ("CH1", "CH2", "CH3"), ([0, 1, 2], None)),
        (Setup(), ("oil", "torque", "mic"), None),
        (WITH_TACHO, ("in", "mic", "tach"), None),
    ],
)
def test_channels_by_name_or_by_position(setup, names, picked):
    layout = ChannelLayout.of(setup, [("in", "out", "tach")])
    if picked:
        assert layout.pick(names) == picked
    else:
        with pytest.raises(RecordingError, match=r"wrong channels.*\(in, out, tach\)"):
            layout.pick(names)


def test_formats_that_name_channels_differently_go_by_position():
    layout = ChannelLayout.of(Setup(), [("in", "out")] * 5 + [("front", "rear")] * 3)
    assert layout.pick(("front", "rear")) == ([0, 1], None)


def test_channels_that_no_file_has():
    with pytest.raises(DatasetError, match=r"channels \[1, 2, 3\].*have 2 channels"):
        ChannelLayout.of(WITH_TACHO, [("", "")])


def test_the_spec_follows_the_many_but_keeps_every_class(tmp_path, record):
    for at in range(30):
        record(f"normal/{at}.wav", rate=48000, length=2400)
    record("normal/slow.wav", rate=8000)
    record("normal/mono.wav", channels=1)
    for at in range(2):
        record(f"crack/{at}.wav")
    (tmp_path / "dataset.toml").write_text('signal_unit = "m/s^2"', encoding="utf-8")
    dataset = Dataset.open(tmp_path)
    found = SignalSpec.from_survey(dataset.setup, survey(dataset))
    assert (found.sample_rate, found.n_channels, found.signal_units) == (12000, 2, ("m/s²", "m/s²"))
    with pytest.raises(RecordingError, match="600 samples"):
        prepare(dataset.read(dataset.table.iloc[0]), replace(found, min_samples=601))


@pytest.mark.parametrize("name", SOUND | BAD)
def test_a_defect_does_not_depend_on_the_precision_or_the_pieces(name, monkeypatch):
    x = (SOUND[name] if name in SOUND else BAD[name][0]).astype(np.float32)
    whole = channel_defect(x.astype(float))
    monkeypatch.setattr("sfd_core.data.signal.defects._PIECE", 1013)
    assert channel_defect(x) == whole


@pytest.mark.parametrize("rate", [12000, 51200])
def test_a_long_recording_is_prepared_and_cut_without_a_copy(rate):
    def tones(times):
        return np.sin(2 * np.pi * 437.3 * times) + np.sin(2 * np.pi * 31.7 * times)

    x = (tones(np.arange(2_048_000) / rate) + 3).astype(np.float32)
    recording = Recording(x, rate, units=("mg",), compact=True)
    tracemalloc.start()
    whole = prepare(replace(recording, rpm=900), spec(names=("",), unit="g"))
    window = whole.cut(slice(150_001, 174_001))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert whole.shape == (1, len(x) * 12000 // rate)
    error = 0.03 if rate > 12000 else 1e-3  # a resampled window may lie half a sample off
    expected = tones(np.arange(150_001, 174_001) / 12000)
    np.testing.assert_allclose(1000 * window.vibration[0], expected, atol=error)
