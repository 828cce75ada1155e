import json

import numpy as np
import pandas as pd
import pytest

from sfd_core.data.limits import Limit, Limits
from sfd_core.decision.levels import Levels
from sfd_core.decision.verdict import Finding
from sfd_core.evaluation.reports.trend_report import render_trend
from sfd_core.evaluation.trend import trends

START = pd.Timestamp("2025-01-01 08:00")


def history(severities, unit="A"):
    return [
        {
            "unit": unit,
            "time": START + pd.Timedelta(days=day),
            "file": f"<u>{day}.wav",
            "verdict": "unknown" if severity > 6 else "pass",
            "severity": severity,
            "findings": [Finding("<u>in.outer", severity)] if severity > 6 else [],
            "faults": [],
            "levels": [Levels("</script>", "g", 10 ** (severity / 20), 5.0, None)],
            "model_id": "a" if day < 10 else "b",
        }
        for day, severity in enumerate(severities)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_the_rise_is_dated_through_noise_and_one_outlier(seed):
    rng = np.random.default_rng(seed)
    start = rng.integers(15, 45)
    severity = rng.normal(1, 0.7, 60) + np.clip(np.arange(60) - start + 1, 0, 20)
    severity[rng.integers(start - 3)] = 25
    severity[rng.integers(start + 6, 60)] = 0
    rows = history(severity)
    (trend,) = trends([rows[at] for at in rng.permutation(60)])
    assert abs((trend.rise_began - START).days - start) <= 3


@pytest.mark.parametrize("seed", range(20))
def test_a_healthy_unit_has_no_rise_wherever_its_outlier_lies(seed):
    severity = np.random.default_rng(seed).normal(1, 1.2, 20)
    severity[seed] = 25
    assert trends(history(severity))[0].rise_began is None


@pytest.mark.parametrize(
    ("severities", "words"),
    [
        ([0] * 5 + [15] * 2, "began on 2025-01-06"),
        ([0] * 5 + [15], "one alone is no trend"),
        ([0] * 5 + [5] * 4, "It passes, though"),
        ([0, 0, 0, 9, 12, 15, 0, 0, 0], "No lasting rise"),
        ([15] * 6, "since its first recording"),
        ([np.nan] * 6, "gives no severity"),
        ([0], "No rise"),
    ],
)
def test_the_sentence_says_what_the_history_shows(severities, words):
    assert words in trends(history(severities))[0].sentence


def test_invalid_and_undated_rows_are_counted_but_not_judged():
    rows = history([0, 0, 0, 0, 9, 12])
    rows += [{"unit": "A", "time": "2025-02-01T00:00+01:00", "verdict": "invalid"}]
    rows += [{"unit": "A", "verdict": "pass", "severity": 0}, {"verdict": "pass"}]
    named, unnamed = (json.loads(json.dumps(t.summary(), allow_nan=False)) for t in trends(rows))
    assert (named["recordings"], named["undated"], named["severity"]) == (7, 1, 12)
    assert named["rise_began"] == "2025-01-05T08:00:00"
    assert named["findings"] == [{"part": "<u>in.outer", "severity": 12}]
    assert (unnamed["unit"], unnamed["verdict"]) == ("", None)
    assert "no recordings" in render_trend(trends([]), title="a")


def test_the_page_draws_the_worst_unit_first_with_its_parts_and_limits(show):
    rows = history([0] * 12, "good") + history([0] * 9 + [8, 10, 12], "<u>bad")
    rows += [{"unit": "undated", "verdict": "pass"}]
    page = show(render_trend(trends(rows), title="a", limits=Limits(rms=Limit(2, 7.5))))
    assert page.locator("h2").all_inner_texts() == ["<u>bad", "good", "undated"]
    page.wait_for_selector("#unit-1 figure:nth-child(2) .legendtext")
    words = set(page.locator("#unit-1 svg text").all_text_contents())
    assert {"<u>in.outer", "rise began", "new model", "warning 2", "alarm 7.5"} <= words
