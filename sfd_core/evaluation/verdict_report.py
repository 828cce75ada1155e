"""The evidence for verdicts: one HTML page that needs nothing else."""

from collections.abc import Iterable

import numpy as np

from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.chart import Chart, Series
from sfd_core.evaluation.pages import render
from sfd_core.evidence import Evidence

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
    channels = []
    for channel, samples in enumerate(evidence.waveform):
        charts = [Chart("Waveform", "seconds", "amplitude", [Series("", time, samples)])]
        for spectrum in evidence.spectra:
            low, high = spectrum.low[channel], spectrum.high[channel]
            series = [
                Series("healthy range", spectrum.x, style="range", low=low, high=high),
                Series("this recording", spectrum.x, spectrum.values[channel]),
            ]
            charts.append(Chart(spectrum.title, spectrum.x_label, "dB", series))
        channels.append(charts)
    return channels
