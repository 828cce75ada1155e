from xml.etree import ElementTree

import numpy as np
import pytest

from sfd_core.evaluation.reports.chart import Chart, Series


def parts(chart, tag):
    return list(ElementTree.fromstring(chart.svg()).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_points_lie_where_the_axes_say():
    chart = Chart("", "x", "y", [Series("", [0, 5, 10], [0, 0.25, 1])], y_range=(0, 1))
    assert parts(chart, "path")[0].get("d") == "M0,1000 500,750 1000,0"
    assert {text.text: text.get("x") for text in parts(chart, "text")}["4"] == "40.0%"


def test_labels_stay_text():
    chart = Chart("<b>", "$a$", "a&b", [Series("</svg>", [0], [1], "dots")], categories=["=1+1"])
    assert {"<b>", "$a$", "a&b", "</svg>", "=1+1"} <= {text.text for text in parts(chart, "text")}


def test_a_long_signal_is_thinned_but_keeps_its_one_spike():
    y = np.zeros(1_000_000)
    y[654_321] = 1
    chart = Chart("", "", "", [Series("", np.arange(len(y)), y)], y_range=(0, 1))
    assert " 654,0 " in parts(chart, "path")[0].get("d")
    assert len(chart.svg()) < 20_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", [[], [np.nan], [0.0], [3.0, 3.0], [1e-12, np.nan, 2e-12]])
def test_empty_flat_and_missing_values_can_be_drawn(y):
    chart = Chart("", "", "", [Series("", range(len(y)), y, "marked", y, y)])
    assert "nan" not in chart.svg()


def test_a_logarithmic_axis_gives_each_decade_the_same_room():
    chart = Chart("", "", "", [Series("", [1, 10, 100], [0, 0, 1])], y_range=(0, 1), log_x=True)
    assert parts(chart, "path")[0].get("d") == "M0,1000 500,1000 1000,0"
    assert {text.text: text.get("x") for text in parts(chart, "text")}["10"] == "50.0%"
