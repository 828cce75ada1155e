"""The charts of an evaluation, for the report and for any other place that shows it."""

import numpy as np
import pandas as pd

from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.evaluate import Evaluation
from sfd_core.evaluation.reports.chart import Chart, Series
from sfd_core.evaluation.workings import threshold_curve

_CURVES_A_CHART = 3


def key_figures(evaluation: Evaluation) -> dict[str, Chart]:
    """Charts by a name that suits a file."""
    curves = threshold_charts(evaluation.diagnoser)
    figures = {f"threshold_curve_{n}": chart for n, chart in enumerate(curves, start=1)}
    if evaluation.predictions.empty:
        return figures
    calibration = (
        {"calibration": calibration_chart(evaluation)} if evaluation.diagnoser.faults else {}
    )
    return {"error_rates": error_chart(evaluation), **calibration, **figures}


def error_chart(evaluation: Evaluation) -> Chart:
    rates = evaluation.escapes(), evaluation.false_rejects()
    value, low, high = 100 * np.array([(rate.value, rate.low, rate.high) for rate in rates]).T
    return Chart(
        "Error rates with their 95 % intervals",
        "",
        "% of units",
        [Series("", [0, 1], value, "dots", low, high)],
        categories=["faulty, would ship", "good, would be rejected"],
    )


def calibration_chart(evaluation: Evaluation) -> Chart:
    bins = evaluation.calibration()
    series = [
        Series("this model", bins["probability"], bins["observed"], "dots"),
        Series("perfect", [0, 1], [0, 1], "guide"),
    ]
    title = "How often a fault was there, by the probability given"
    return Chart(title, "probability given", "share present", series, y_range=(0, 1))


def threshold_charts(diagnoser: Diagnoser) -> list[Chart]:
    """The F-measure against the threshold: one common curve, or a few faults to a chart."""
    if len(diagnoser.label_sets) == 1:  # healthy recordings alone give no F-measure to tune by
        return []
    curves = list(threshold_curve(diagnoser).groupby("fault", sort=False))
    return [
        _threshold_chart(dict(curves[start : start + _CURVES_A_CHART]), diagnoser.thresholds)
        for start in range(0, len(curves), _CURVES_A_CHART)
    ]


def _threshold_chart(curves: dict[str, pd.DataFrame], thresholds: dict[str, float]) -> Chart:
    common = next(iter(thresholds.values()))
    series, chosen, heights = [], [], []
    for fault, curve in curves.items():
        chosen.append(thresholds.get(fault, common))
        series.append(Series(f"{chosen[-1]:.2f}: {fault}", curve["threshold"], curve["f_measure"]))
        heights.append(np.interp(chosen[-1], curve["threshold"], curve["f_measure"]))
    series.append(Series("chosen", chosen, heights, "choice"))
    return Chart("F-measure against the threshold", "threshold", "F-measure", series, (0, 1))
