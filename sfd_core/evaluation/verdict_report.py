"""The evidence for verdicts: one HTML page that needs nothing else."""

from collections.abc import Iterable

import numpy as np

from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.chart import Chart, Series
from sfd_core.evaluation.pages import render
from sfd_core.evidence import Evidence, Spectrum

MAX_DRAWN = 50
"""The most recordings with charts, which bounds the page's size. Those that pass come last."""


def render_verdicts(diagnoser: Diagnoser, evidence: Iterable[tuple[str, Evidence]]) -> str:
    """The page for recordings given by name, each with what `explain` found.

    Given a generator, it holds no more signals in memory than it draws.
    """
    findings, drawn = [], {}
    for number, (name, each) in enumerate(evidence):
        findings.append((name, each.diagnosis, each.drivers))
        if each.waveform is not None:
            drawn[number] = each
        if len(drawn) > MAX_DRAWN:
            del drawn[max(drawn, key=lambda n: (findings[n][1].verdict == "pass", n))]
    charts = {number: _charts(each) for number, each in drawn.items()}
    return render(
        "verdicts.html", model=diagnoser, findings=findings, charts=charts, max_drawn=MAX_DRAWN
    )


def _charts(evidence: Evidence) -> list[list[Chart]]:
    """For each channel, its waveform and then its spectra."""
    assert evidence.waveform is not None
    time = np.arange(evidence.waveform.shape[1]) / evidence.sample_rate
    return [
        [
            Chart("Waveform", "seconds", "amplitude", [Series("", time, samples)]),
            *(_spectrum_chart(spectrum, channel) for spectrum in evidence.spectra),
        ]
        for channel, samples in enumerate(evidence.waveform)
    ]


def _spectrum_chart(spectrum: Spectrum, channel: int) -> Chart:
    x = np.asarray(spectrum.x)
    values, low, high = spectrum.values[channel], spectrum.low[channel], spectrum.high[channel]
    outside = (values < low) | (values > high)
    series = [
        Series("healthy range", x, style="range", low=low, high=high),
        Series("this recording", x, values),
        Series("", x[outside], values[outside], "alarm"),
    ]
    bins_widen = len(x) > 2 and x[0] > 0 and x[-1] - x[-2] > 5 * (x[1] - x[0])
    return Chart(spectrum.title, spectrum.x_label, spectrum.y_label, series, log_x=bins_widen)
