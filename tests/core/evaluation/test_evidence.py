import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from sfd_core import Diagnoser, Recording, preset, train
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.limits import Limit, Limits
from sfd_core.data.simulation import final_drive
from sfd_core.data.simulation.demo import setup_text
from sfd_core.data.simulation.gearbox import FAULTS, RPM, SAMPLE_RATE, simulate_recording
from sfd_core.evaluation.evaluate import evaluate
from sfd_core.evaluation.reports import verdict_report
from sfd_core.evaluation.reports.report import render_report
from sfd_core.evaluation.reports.verdict_report import EvidencePage
from sfd_core.evidence import explain

TIME = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE


def gearbox(*faults, seed=3, **options):
    rng, sizes = np.random.default_rng(seed), dict.fromkeys(faults, 2.0)
    return simulate_recording(faults, rng, severities=sizes, pulses_per_rev=1, **options)


def plus(recording, vibration):
    return replace(recording, samples=recording.samples + np.outer([1, 1, 0], vibration))


@pytest.fixture(scope="module")
def healthy_only(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gearboxes")
    (folder / "normal").mkdir()
    (folder / "dataset.toml").write_text(setup_text(1), encoding="utf-8")
    for seed in range(14):
        samples = gearbox(seed=seed).samples.T.astype(np.float32)
        wavfile.write(folder / "normal" / f"{seed}.wav", SAMPLE_RATE, samples)
    return train(folder)


@pytest.fixture(scope="module")
def model(healthy_only):
    return healthy_only[0]


def plot_of(evidence, words):
    return next(plot for plot in evidence.plots if words in plot.title)


def channel_of(plot):
    return int(re.search(r"channel (\d)", plot.title)[1]) - 1


def own_peak(samples, low, high, window="flattop"):
    """The frequency and RMS of the highest line between two frequencies, by SciPy alone."""
    hertz, power = signal.periodogram(samples, SAMPLE_RATE, window, 2**18, scaling="spectrum")
    best = np.argmax(power * (low < hertz) * (hertz < high))
    return hertz[best], np.sqrt(power[best])


@pytest.mark.parametrize(
    ("fault", "kind", "labels"),
    [
        ("chip", "synchronous average", set()),
        ("crack", "synchronous average", set()),
        ("runout", "order spectrum", {"-1", "+1"}),
        ("wear", "order spectrum", {"mesh", "2×"}),
        ("unbalance", "order spectrum", {"1×"}),
        ("outer_race", "envelope spectrum", {"BPFO", "2×", "3×"}),
        ("inner_race", "envelope spectrum", {"BPFI"}),
    ],
)
def test_each_finding_gets_its_own_kind_of_plot(model, fault, kind, labels):
    evidence = explain(model, gearbox(fault))
    assert FAULTS[fault] in evidence.drivers[fault][0]
    plot = plot_of(evidence, f"{FAULTS[fault]}: {kind}")
    assert labels <= {mark.label for mark in plot.marks if mark.suspect}
    for finding in evidence.diagnosis.findings:
        assert plot_of(evidence, f"{finding.part}: ").marks


def test_a_marked_line_is_where_an_independent_fft_has_it_and_as_high(model):
    recording = gearbox("unbalance")
    evidence = explain(model, recording)
    plot = plot_of(evidence, "shaft1.unbalance")
    hertz, rms = own_peak(recording.samples[channel_of(plot)], 20, 30)
    mark = plot.marks[0]
    assert mark.x * evidence.diagnosis.rpm / 60 == pytest.approx(hertz, abs=0.3)
    assert mark.y == pytest.approx(rms, rel=0.04)
    assert mark.y > mark.healthy[1]


def test_a_bearings_mark_is_where_an_independent_envelope_has_it(model):
    recording = gearbox("outer_race")
    evidence = explain(model, recording)
    plot = plot_of(evidence, "input.outer")
    band = [max(float(end), 50) for end in re.search(r"(\d+)–(\d+) Hz", plot.title).groups()]
    filter_ = signal.butter(6, band, "bandpass", fs=SAMPLE_RATE, output="sos")
    rung = signal.sosfiltfilt(filter_, recording.samples[channel_of(plot)])
    hertz, _ = own_peak(np.abs(signal.hilbert(rung)), 80, 98, "hann")
    assert plot.marks[0].x * evidence.diagnosis.rpm / 60 == pytest.approx(hertz, abs=0.4)


@pytest.mark.parametrize("tooth", [4, 17])
def test_the_marked_tooth_is_the_one_that_clicks(model, tooth):
    recording = gearbox()
    tacho = recording.samples[2] > (recording.samples[2].max() + recording.samples[2].min()) / 2
    pulses = np.flatnonzero(np.diff(tacho.astype(int)) > 0)
    first = model.extractor.window_at(model.prepare(recording), 0).angle
    turns = first.turns[0] + np.arange(len(pulses) - 2) + (tooth - 0.5) / 23
    clicks = np.zeros(len(TIME))
    clicks[np.interp(turns, first.turns, first.positions).round().astype(int)] = 3
    plot = plot_of(explain(model, plus(recording, clicks)), "stage1.driving.tooth")
    assert plot.marks[0].label == f"tooth {tooth}"


@pytest.mark.parametrize("hertz", [166.2, 1655.3])
def test_a_foreign_tone_is_marked_at_its_own_frequency(model, hertz):
    evidence = explain(model, plus(gearbox(), 0.6 * np.sin(2 * np.pi * hertz * TIME)))
    assert evidence.diagnosis.verdict != "pass"
    mark = plot_of(evidence, "unusual: spectrum").marks[0]
    assert (mark.x, mark.y) == (pytest.approx(hertz, abs=0.15), pytest.approx(0.424, rel=0.05))


@pytest.mark.parametrize("loudness", [0.5, 2])
def test_every_band_in_the_reason_for_unknown_has_a_plot(model, loudness):
    hiss = loudness * np.random.default_rng(0).normal(size=len(TIME))
    narrow = signal.butter(4, (5000, 5400), "bandpass", fs=SAMPLE_RATE, output="sos")
    evidence = explain(model, plus(gearbox(), signal.sosfilt(narrow, hiss)))
    bands = re.findall(r"\d+–\d+ Hz", evidence.diagnosis.reason)
    assert bands and all(band in " ".join(evidence.drivers["unknown"]) for band in bands)
    assert sum(plot.title.startswith("unusual") for plot in evidence.plots) >= len(bands)


def test_the_healthy_range_does_not_follow_a_wrong_gain(model):
    recording = gearbox()
    evidence = explain(model, replace(recording, samples=10 * recording.samples))
    assert evidence.diagnosis.verdict == "invalid"
    plots = [plot for plot in evidence.plots if plot.healthy]
    assert len(plots) == 2 and all((p.y > p.healthy[1]).mean() > 0.9 for p in plots)


def test_only_a_run_up_gets_an_order_map_and_the_mesh_stands_upright_in_it(model):
    assert all(plot.z is None for plot in explain(model, gearbox()).plots)
    plot = plot_of(explain(model, gearbox(rpm=0.85 * RPM, end_rpm=1.15 * RPM)), "order map")
    near = np.abs(plot.x - 23) < 1.2
    assert plot.x[near][plot.z[:, near].argmax(axis=1)] == pytest.approx(23, abs=0.2)
    assert (plot.y_label, np.ptp(plot.y) > 0.2 * RPM) == ("rpm", True)


def test_a_level_above_its_fixed_limit_is_drawn(model):
    limits = Limits(peak=Limit(0.1), velocity_rms=Limit(alarm=0.01))
    evidence = explain(model.with_limits(limits), gearbox())
    assert evidence.diagnosis.verdict == "unknown"
    assert plot_of(evidence, "waveform").limits == {"peak warning": 0.1}
    plot = plot_of(evidence, "velocity spectrum")
    total = np.sqrt((plot.y**2).sum() / 3)  # a line spreads over three bins
    assert total == pytest.approx(evidence.diagnosis.levels[channel_of(plot)].velocity_rms, rel=0.1)


@pytest.mark.parametrize("name", ["auto", "hmlc"])
def test_a_format_1_model_has_a_plot_for_every_fault_that_it_names(name):
    model = Diagnoser.load(Path(__file__).parents[1] / "stored" / f"format-1-{name}.sfd")
    recording = final_drive.simulate_recording(["crack"], np.random.default_rng(1), seconds=0.6)
    evidence, page = explain(model, recording), EvidencePage(model)
    assert list(evidence.drivers) == evidence.diagnosis.faults != []
    assert len({tuple(own) for own in evidence.drivers.values()}) == len(evidence.drivers)
    assert all(plot_of(evidence, fault) for fault in evidence.drivers)
    page.add("a", evidence)
    assert "Severity" not in page.render().partition("<main>")[2].partition("<script")[0]


def test_under_psbelm_the_band_that_is_named_has_the_stated_effect(tones):
    model, features = train(tones, preset("psbelm"))
    evidence = explain(model, Dataset.open(tones).read(features.recordings.iloc[20].to_dict()))
    stated = r"entropy, (\d+)–.* have ([\d.]+);.* be ([\d.]+) lower"
    hertz, healthy, fall = map(float, re.search(stated, evidence.drivers["$a$"][0]).groups())
    mended = replace(features.windows[20], values=features.windows[20].values.copy())
    mended.values[:, int(hertz // 500)] = healthy
    before, after = (
        model.judge(each).probabilities["$a$"] for each in (features.windows[20], mended)
    )
    assert before - after == pytest.approx(fall, abs=0.015) and fall > 0.02


def test_the_page_puts_rejects_first_gives_true_values_and_prints_a_sheet_a_unit(model, show):
    page, bad = EvidencePage(model, version=7), explain(model, gearbox("unbalance", "chip"))
    dead = explain(model, Recording(np.full((3, 4096), np.nan), SAMPLE_RATE, ("<u>", "b", "c")))
    page.add("good.wav", explain(model, gearbox()), "G-1", datetime(2025, 3, 1, 8))
    page.add("dead.wav", dead)
    page.add("bad.wav", bad, "<u>G-2", "2025-03-02T09:30:00", {"load": "<u>80"})
    page = show(page.render())
    assert page.locator("h2 .tag").all_inner_texts() == ["faults", "invalid", "pass"]
    actions = page.locator(".action b").all_inner_texts()
    assert [text.split()[0] for text in actions] == ["Hold", "Measure", "Release"]
    mesh = f"{23 * bad.diagnosis.rpm / 60:.1f} Hz"
    for words in "<u>G-2", "2025-03-02 09:30", "<u>80", "version 7", "from the tachometer", mesh:
        assert words in page.inner_text("#recording-1")
    assert "trained on healthy units only" in page.inner_text("#limits")

    figure = page.locator("figure", has_text="shaft1.unbalance")
    figure.scroll_into_view_if_needed()
    figure.locator(".point").first.hover(force=True)
    assert (
        plot_of(bad, "shaft1.unbalance").marks[0].detail
        in figure.locator(".hovertext").text_content()
    )
    sheets = len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))
    assert sheets == 1 + 3


def test_plots_go_first_to_recordings_that_do_not_pass(model, monkeypatch):
    monkeypatch.setattr(verdict_report, "MAX_DRAWN", 1)
    page = EvidencePage(model)
    for faults in (), ["chip"], ():
        page.add("a", explain(model, gearbox(*faults)))
    sections = page.render().split('id="recording-')[1:]
    assert ['class="plot"' in each for each in sections] == [True, False, False]
    assert "no room for more plots" in sections[1]


def test_a_healthy_only_report_gives_false_rejects_its_parts_and_no_score(healthy_only, show):
    model, features = healthy_only
    evaluation = evaluate(model, features.split("test"))
    page = show(render_report(evaluation, features, title="a", simulated=False))
    answer = page.inner_text("#answer")
    assert "of 3 good recordings" in answer and "cannot be known" in answer
    assert "out of fold" in answer and not page.locator("#scores").count()
    chip = page.locator("#leanings tr", has_text="chip").inner_text()
    assert "stage1.driving.tooth" in chip and "stated in [faults]" in chip
    assert page.locator("#parts tbody th").all_inner_texts() == [*model.extractor.drivetrain.parts]
