"""The evidence for verdicts: one HTML page that needs nothing else."""

import numpy as np

from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.reports.chart import Chart, Series
from sfd_core.evaluation.reports.pages import render
from sfd_core.evidence import Evidence, Spectrum

MAX_DRAWN = 50
"""The most recordings with charts, which bounds the page's size. Those that pass come last."""


class EvidencePage:
    """Collects what `explain` found. It holds no more signals in memory than it draws."""

    def __init__(self, diagnoser: Diagnoser, version: object = None) -> None:
        self._version, self._facts = version, list[dict[str, object]]()
        self._diagnoser = diagnoser
        self._findings: list[tuple[str, Diagnosis, dict[str, list[str]]]] = []
        self._drawn: dict[int, Evidence] = {}

    def add(
        self,
        name: str,
        evidence: Evidence,
        unit: str | None = None,
        time: object = None,
        conditions: dict[str, object] | None = None,
    ) -> None:
        self._facts.append({"unit": unit, "time": time, **(conditions or {})})
        drawn = self._drawn
        if evidence.waveform is not None:
            drawn[len(self._findings)] = evidence
        self._findings.append((name, evidence.diagnosis, evidence.drivers))
        if len(drawn) > MAX_DRAWN:
            del drawn[max(drawn, key=lambda n: (drawn[n].diagnosis.verdict == "pass", n))]

    def render(self) -> str:
        return render(
            "verdicts.html",
            version=self._version,
            facts=self._facts,
            model=self._diagnoser,
            findings=self._findings,
            charts={number: _charts(each) for number, each in self._drawn.items()},
            max_drawn=MAX_DRAWN,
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
