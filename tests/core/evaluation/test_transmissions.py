"""The pages of a machine with planets, or with a belt, an idler and named orders."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.io import wavfile

from sfd_core import Recording, preset, train
from sfd_core.data.limits import Limit, Limits
from sfd_core.data.simulation import planetary
from sfd_core.decision.verdict import Levels
from sfd_core.evaluation.evaluate import evaluate
from sfd_core.evaluation.reports.report import render_report
from sfd_core.evaluation.reports.trend_report import _panels
from sfd_core.evaluation.reports.verdict_report import EvidencePage
from sfd_core.evaluation.trend import trends
from sfd_core.evidence import explain
from sfd_core.evidence.case import Case
from sfd_core.evidence.close_ups import part_plots

RATE, HERTZ, CREEP = 8000, 25, 0.98
TIME = np.arange(3 * RATE) / RATE
BELT, SHAFT2 = CREEP * np.pi / 10, CREEP / 2
FAN_DRIVE = """
rpm = 1500
signal_unit = "g"
stages = [{pulleys = [100, 200], length = 1000}, {gears = [31, 23, 43]}]
bearings = [{name = "motor", bpfo = 3.6, channel = 2}]
orders = [
    {name = "<u>Vanes", shaft = 2, order = 11},
    {name = "whirl", shaft = 1, order = [8, 9]},
    {name = "whine", hz = 1234},
]
tacho = {channel = 3}
"""


def tone(order, rms):
    return np.sqrt(2) * rms * np.sin(2 * np.pi * order * HERTZ * TIME)


def clicks(order, phase=0.0):
    return np.diff(np.floor(order * HERTZ * TIME - phase), prepend=np.floor(-phase))


def fan_drive(added=0.0, seed=99, gains=(1, 1)):
    rng = np.random.default_rng(seed)
    lines = [1, 11 * SHAFT2, 31 * SHAFT2, 62 * SHAFT2, 93 * SHAFT2, 1234 / HERTZ]
    healthy = sum(tone(order, 0.05 * rng.lognormal(0, 0.05)) for order in lines)
    vibration = healthy + rng.normal(0, 0.05, (2, len(TIME))) + np.outer(gains, added + 0 * TIME)
    return Recording(np.vstack([vibration, HERTZ * TIME % 1 < 0.2]), RATE)


def trained_on(folder, setup, recordings):
    (folder / "normal").mkdir()
    (folder / "dataset.toml").write_text(setup, encoding="utf-8")
    for number, each in enumerate(recordings):
        samples = each.samples.T.astype(np.float32)
        wavfile.write(folder / "normal" / f"{number}.wav", int(each.sample_rate), samples)
    return train(folder, preset(test_size=0))


@pytest.fixture(scope="module")
def fan(tmp_path_factory):
    units = (fan_drive(seed=seed) for seed in range(10))
    return trained_on(tmp_path_factory.mktemp("fans"), FAN_DRIVE, units)


def reducer(*faults, seed=99):
    sizes = dict.fromkeys(faults, 2.0)
    return planetary.simulate_recording(faults, np.random.default_rng(seed), severities=sizes)


@pytest.fixture(scope="module")
def planets(tmp_path_factory):
    setup, units = f"rpm = 1800\n{planetary.setup_text()}", (reducer(seed=s) for s in range(10))
    return trained_on(tmp_path_factory.mktemp("reducers"), setup, units)[0]


def plots_of(model, recording, part):
    """Whether or not the model finds it damaged."""
    measurement = model.prepare(recording)
    return list(part_plots(Case(model, measurement, model.extractor.extract(measurement)), 0, part))


def titled(evidence, words):
    return [plot for plot in evidence.plots if words in plot.title]


@pytest.mark.parametrize(("gear", "teeth"), [("sun", 19 / 3), ("planet", 35), ("ring", 89 / 3)])
def test_a_planetary_tooth_stands_out_of_its_own_average_and_gets_no_number(planets, gear, teeth):
    def strike(recording):
        (plot,) = plots_of(planets, recording, f"stage1.{gear}.tooth")
        assert plot.x[-1] == pytest.approx(teeth, rel=0.01)
        assert plot.marks[0].label == "strike" and "cannot be told" in plot.caption
        return abs(plot.marks[0].y)

    assert strike(reducer(f"{gear}_tooth")) > 3 * strike(reducer())


def test_a_planetary_mesh_is_marked_at_its_sidebands_and_judged_as_a_whole(planets):
    harmonics, close_up = plots_of(planets, reducer(), "stage1.wear")
    whole, *sidebands = close_up.marks
    carrier = 19 / (19 + 89)
    assert [mark.x / carrier for mark in sidebands] == pytest.approx([87, 90], abs=0.1)
    assert [mark.label for mark in sidebands] == ["-2", "+1"]
    assert whole.y == pytest.approx(np.hypot(*(mark.y for mark in sidebands)), rel=0.1)
    assert all(mark.healthy[0] < mark.y < mark.healthy[1] for mark in [whole, *harmonics.marks[:3]])


def test_a_planet_bearing_has_its_sidebands_a_planets_turn_apart(planets):
    (plot,) = plots_of(planets, reducer("planet_bearing"), "planet.outer")
    marks, spin = {mark.label: mark.x for mark in plot.marks}, 19 / 108 * 89 / 35
    assert marks["BPFO"] == pytest.approx(7.5 * (1 - 4 / 26) * spin, rel=0.025)
    assert marks["+1"] - marks["-1"] == pytest.approx(2 * spin, rel=0.05)


def test_behind_a_belt_the_average_follows_the_true_speed(fan):
    idler = SHAFT2 * 31 / 23
    recording = fan_drive(clicks(idler, 10.5 / 23))
    (plot,) = plots_of(fan[0], recording, "stage2.idler1.tooth")
    assert plot.marks[0].label == "strike"
    assert abs(plot.marks[0].y) > 10 * np.median(np.abs(plot.y))
    assert explain(fan[0], recording).meshes[0].order == pytest.approx(31 * SHAFT2, rel=0.001)


def test_a_belt_has_its_four_harmonics_marked_where_they_are(fan):
    recording = fan_drive(sum(tone(k * BELT, 0.1 / k) for k in range(1, 5)))
    (plot,) = titled(explain(fan[0], recording), "stage1.belt")
    assert [mark.x for mark in plot.marks] == pytest.approx(BELT * np.arange(1, 5), abs=0.006)
    assert [mark.y for mark in plot.marks] == pytest.approx(0.1 / np.arange(1, 5), rel=0.08)


@pytest.mark.parametrize(
    ("name", "added", "place", "rms"),
    [
        ("<u>Vanes", tone(11 * SHAFT2, 0.45), 11 * SHAFT2, 0.5),
        ("whirl", tone(8.2, 0.3) + tone(8.7, 0.4), 8.5, 0.5),
        ("whine", tone(1234 / HERTZ, 0.45), 1234, 0.5),
    ],
    ids=["line", "band", "hertz"],
)
def test_a_named_order_is_marked_with_its_level_and_healthy_range(fan, name, added, place, rms):
    (plot,) = titled(explain(fan[0], fan_drive(added)), f"{name}.level")
    mark = plot.marks[0]
    assert (mark.x, mark.y) == (pytest.approx(place, rel=0.002), pytest.approx(rms, rel=0.03))
    assert mark.healthy[1] < 0.1 and (plot.x_label == "Hz") == (name == "whine")


def test_a_bearing_is_shown_on_its_own_channel_though_another_is_clearer(fan):
    (plot,) = plots_of(fan[0], fan_drive(clicks(3.6), gains=(2, 0.5)), "motor.outer")
    assert plot.title.endswith("channel 2") and plot.marks[0].x == pytest.approx(3.6, abs=0.01)


def test_the_whole_spectrum_marks_belts_and_named_orders(fan):
    (plot,) = titled(explain(fan[0], fan_drive()), "order spectrum")
    marks = {mark.label: mark.x for mark in plot.marks}
    expected = {"M2": 31 * SHAFT2, "B1": BELT, "<u>Vanes": 11 * SHAFT2, "whine": 1234 / HERTZ}
    assert {label: marks[label] for label in expected} == pytest.approx(expected, abs=0.02)
    assert 8 <= marks["whirl"] <= 9


LIMITS = Limits.of(
    {
        "peak": Limit(warning=0.1, channel=2),
        "<U>vanes": Limit(0.01, 0.02, channel=2),
        "stage2.mesh": Limit(alarm=0.03),
        "whine": Limit(alarm=5),
    }
)


def test_a_limit_that_is_exceeded_is_drawn_on_its_own_channel_alone(fan):
    recording = fan_drive()
    louder = replace(recording, samples=recording.samples * [[1.1], [1], [1]])
    evidence = explain(fan[0].with_limits(LIMITS), louder)
    assert {plot.title: plot.limits for plot in evidence.plots if plot.limits} == {
        "limit on <u>Vanes: order spectrum, channel 2": {"warning": 0.01, "alarm": 0.02},
        "limit on stage2.mesh: order spectrum, channel 1": {"alarm": 0.03},
        "waveform, channel 2": {"peak warning": 0.1},
    }
    assert evidence.diagnosis.verdict == "unknown" and not titled(evidence, "unusual")
    checks = {check.name: check.value for check in evidence.diagnosis.checks}
    for key, words in ("<U>vanes", "limit on <u>Vanes"), ("stage2.mesh", "limit on stage2"):
        assert titled(evidence, words)[0].marks[0].y == pytest.approx(checks[key], rel=0.04)


@pytest.mark.parametrize(
    ("names", "knows_spec", "drawn"),
    [
        (("", "", ""), False, {"Peak, channel 2": ["channel 2", "warning 0.1"]}),
        (("de", "nde", "key"), True, {"Peak, nde": ["nde", "warning 0.1"]}),
        (("de", "nde", "key"), False, {"Peak": ["de", "nde", "warning 0.1"]}),
    ],
)
def test_a_trend_draws_a_limit_with_its_own_channel(fan, names, knows_spec, drawn):
    spec = fan[0].extractor.spec
    spec = replace(spec, layout=replace(spec.layout, names=names))
    levels = [Levels(name, "g", 1, 3, None) for name in spec.channel_names]
    (trend,) = trends([{"time": "2025-01-01", "verdict": "pass", "levels": levels}])
    panels = list(_panels(trend, LIMITS, spec if knows_spec else None))
    curves = {panel.title: [trace.name for trace in panel.figure.data] for panel in panels}
    assert {title: own for title, own in curves.items() if "warning 0.1" in own} == drawn
    assert ("only on channel 2" in panels[-1].caption) == ("Peak" in drawn)


def test_both_pages_keep_names_as_text_and_the_report_gives_the_machine(fan, show):
    model, features = fan[0].with_limits(LIMITS), fan[1]
    evaluation = evaluate(model, features.split("test"))
    page = show(render_report(evaluation, features, title="a", simulated=True))
    assert "`- stage1: belt, pulleys 100:200, 1000 long" in page.inner_text(".diagram:visible")
    rows = [row.split("\t") for row in page.locator("#parts tr, #fixed tr").all_inner_texts()]
    assert ["whirl.level", "8 to 9", "200 to 225 Hz"] in [row[:3] for row in rows]
    assert ["RMS of <U>vanes", "channel 2", "0.01 g", "0.02 g"] in rows
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.locator(".diagram:visible").evaluate("e => e.scrollWidth <= e.clientWidth")

    verdicts = EvidencePage(model)
    verdicts.add("a", explain(model, fan_drive()))
    assert "limit on <u>Vanes" in show(verdicts.render()).inner_text("main")
