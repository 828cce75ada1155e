"""The evidence for verdicts: one HTML page that needs nothing else."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.reports.evidence_figures import panel
from sfd_core.evaluation.reports.interactive import packed_library
from sfd_core.evaluation.reports.pages import render
from sfd_core.evidence import Evidence, Plot

MAX_DRAWN, MAX_POINTS = 50, 1_500_000
"""The most recordings with plots, and the most points in them all: about 10 MB."""

_ORDER = ("faults", "unknown", "invalid", "pass")
_SPEED_SOURCES = {
    "tachometer": "from the tachometer",
    "gear mesh": "from the gear mesh",
    "shaft harmonics": "from the shaft's harmonics",
    "stated": "as stated, not measured",
    "training": "assumed as in training",
}


@dataclass(frozen=True, eq=False)
class _Sheet:
    """What the page says of one recording."""

    name: str
    unit: str
    diagnosis: Diagnosis
    drivers: dict[str, list[str]]
    facts: list[tuple[str, object]]
    has_signal: bool

    @property
    def rank(self) -> tuple[int, float]:
        """Rejects come first, and of those the most severe."""
        verdict, severity = self.diagnosis.verdict, self.diagnosis.severity
        return _ORDER.index(verdict), -(severity or 0) * (verdict != "pass")


class EvidencePage:
    """Collects what `explain` found. It holds no more signals in memory than it draws.

    `version` is the model's version in the registry, if it has one.
    """

    def __init__(self, diagnoser: Diagnoser, version: int | str | None = None) -> None:
        self._diagnoser, self._version = diagnoser, version
        self._sheets: list[_Sheet] = []
        self._plots: dict[_Sheet, list[Plot]] = {}

    def add(
        self,
        name: str,
        evidence: Evidence,
        unit: str | None = None,
        time: datetime | str | None = None,
        conditions: Mapping[str, object] | None = None,
    ) -> None:
        """Add a recording. `conditions` are such as its load; `time` may be ISO 8601 text."""
        recorded = time.isoformat(timespec="seconds") if isinstance(time, datetime) else time or ""
        facts = [
            ("Recorded", recorded.replace("T", " ", 1)),
            *self._speeds(evidence),
            *(conditions or {}).items(),
        ]
        known = [(key, value) for key, value in facts if value not in (None, "")]
        sheet = _Sheet(
            name, unit or "", evidence.diagnosis, evidence.drivers, known, bool(evidence.plots)
        )
        self._sheets.append(sheet)
        if evidence.plots:
            self._plots[sheet] = evidence.plots
        while len(self._plots) > 1 and (len(self._plots) > MAX_DRAWN or self._points > MAX_POINTS):
            del self._plots[max(reversed(self._plots), key=lambda each: each.rank)]

    def render(self) -> str:
        verdicts = Counter(sheet.diagnosis.verdict for sheet in self._sheets)
        return render(
            "verdicts.html",
            model=self._diagnoser,
            version=self._version,
            sheets=sorted(self._sheets, key=lambda sheet: sheet.rank),
            counts=sorted(verdicts.items(), key=lambda pair: _ORDER.index(pair[0])),
            panels={sheet: list(map(panel, plots)) for sheet, plots in self._plots.items()},
            library=packed_library() if self._plots else "",
        )

    @property
    def _points(self) -> int:
        plots = (plot for own in self._plots.values() for plot in own)
        return sum((plot.y if plot.z is None else plot.z).size for plot in plots)

    def _speeds(self, evidence: Evidence) -> list[tuple[str, str]]:
        rpm, source = evidence.diagnosis.rpm, evidence.diagnosis.speed_source
        if not rpm:
            stated = evidence.stated_rpm
            return [
                (
                    "Speed",
                    f"{stated:,.0f} rpm, {_SPEED_SOURCES['stated']}" if stated else "not known",
                )
            ]
        return [
            ("Speed", f"{rpm:,.0f} rpm ({rpm / 60:.2f} Hz), {_SPEED_SOURCES.get(source, source)}"),
            *(
                (
                    f"Mesh of {m.stage.replace('stage', 'stage ')}",
                    f"{m.order * rpm / 60:,.1f} Hz (order {m.order:.4g})",
                )
                for m in evidence.meshes
            ),
        ]
