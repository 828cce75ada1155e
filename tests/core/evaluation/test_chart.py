from xml.etree import ElementTree

import numpy as np

from sfd_core.evaluation.reports.chart import Chart, Series


def test_every_label_stays_the_text_that_it_is():
    series = [Series(name, [0], [1], "dots") for name in ("</svg>", "_hidden", "歯")]
    chart = Chart("<b>", "$a$", "a&b", series, categories=["=1+1"])
    texts = set(ElementTree.fromstring(chart.svg()).itertext())
    assert {"<b>", "$a$", "a&b", "</svg>", "_hidden", "歯", "=1+1"} <= texts
    assert "<b>" not in chart.__html__()


def test_missing_values_are_left_out_and_a_chart_gives_the_same_file_twice():
    y = [0.5, np.nan, 1]
    chart = Chart("", "", "", [Series("", range(3), y, "marked", y, y)])
    assert "nan" not in chart.svg() and chart.svg() == chart.svg()
