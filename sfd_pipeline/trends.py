"""The rows of the units' trends: a data set's recordings, and the verdicts on record."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from sfd_core.data.cache import Progress
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.decoding import spelling_key
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import DatasetError
from sfd_core.evaluation.trend import Trend, trends
from sfd_core.features.table import extract_features
from sfd_pipeline.store.entry import Entry, findings_text
from sfd_pipeline.store.home import Home
from sfd_pipeline.store.record import Record
from sfd_pipeline.store.verdicts import verdicts

LATEST_UNITS = 200
"""Of the units that only the record knows. A line's record holds far too many for one page."""
_LATEST_VERDICTS = 20_000  # that are read of one unit, and among which those units are found


def read_trends(
    home: Home,
    record: Record,
    folder: Path | None,
    model: Diagnoser,
    unit: str | None = None,
    progress: Progress | None = None,
) -> list[Trend]:
    """The trend of `unit`, or of every unit. Without a `folder`, from the record alone."""
    judged = []
    if folder:
        dataset = Dataset.open(folder)
        rows = dated(survey(dataset, home.cache, progress), unit)
        judged = verdicts(
            model, extract_features(dataset, rows, model.extractor, home.cache, progress)
        )
    if found := unit_trends(judged, record, unit):
        return found
    raise DatasetError(
        f"No recording {f'of unit {unit} ' if unit else ''}has a time, and no such verdict is on "
        "record. Give the label sheet a `unit` and a `time` column."
    )


def dated(recordings: pd.DataFrame, unit: str | None = None) -> pd.DataFrame:
    """The survey rows that have a time, labelled or not."""
    rows = recordings[recordings["time"] != ""]
    return rows if unit is None else rows[rows["unit"].map(spelling_key) == spelling_key(unit)]


def unit_trends(
    judged: list[Entry], record: Record, unit: str | None = None, fewest: int = 1
) -> list[Trend]:
    """From the verdicts on the `dated` recordings, for the units that have `fewest` or more."""
    by_unit: dict[str, list[Entry]] = {}
    for entry in judged:
        by_unit.setdefault(spelling_key(entry.unit), []).append(entry)
    for key in _latest_units(record) if unit is None else [spelling_key(unit)]:
        by_unit.setdefault(key, [])
    histories = (
        [*own, *_further(own, (entry for _, entry in record.of_unit(key, _LATEST_VERDICTS)))]
        for key, own in by_unit.items()
    )
    rows = [row for history in histories if len(history) >= fewest for row in _rows(history)]
    return trends(rows) if rows else []


def overview(found: list[Trend]) -> list[dict[str, Any]]:
    """A table row for each unit's present state."""
    return [
        {
            "unit": trend.unit,
            "recordings": len(trend.history),
            "verdict": trend.latest.get("verdict"),
            "severity": trend.latest.get("severity"),
            "findings": findings_text(trend.latest.get("findings", [])),
            "trend": trend.sentence,
        }
        for trend in found
    ]


def trend_page(found: list[Trend], model: Diagnoser, title: str) -> str:
    from sfd_core.evaluation.reports.trend_report import render_trend

    simulated = model.extractor.spec.setup.simulated
    return render_trend(
        found, title=title, limits=model.limits, spec=model.extractor.spec, simulated=simulated
    )


def _latest_units(record: Record) -> list[str]:
    latest = [spelling_key(entry.unit) for _, entry in record.latest_at_bench(_LATEST_VERDICTS)]
    return list(dict.fromkeys(filter(None, latest)))[:LATEST_UNITS]


def _further(judged: list[Entry], recorded: Iterable[Entry]) -> Iterable[Entry]:
    """The last verdict on each recording that the data set does not hold, or no longer holds."""
    held = {entry.sha256 for entry in judged}
    return {
        (entry.sha256, entry.recorded): entry
        for entry in recorded
        # A bench has a recording judged as it is made, so the verdict's time can stand in.
        if entry.sha256 not in held and (entry.recorded or entry.origin != "dataset")
    }.values()


def _rows(entries: list[Entry]) -> Iterator[dict[str, Any]]:
    """One unit's rows. Beside times without an offset, a verdict's time is given as local time."""
    zoned = any(datetime.fromisoformat(e.recorded).tzinfo for e in entries if e.recorded)
    for entry in entries:
        judged = entry.time if zoned else entry.time.astimezone().replace(tzinfo=None)
        yield vars(entry) | {
            "unit": entries[0].unit,
            "time": entry.recorded or judged.isoformat(timespec="seconds"),
            "faults": entry.faults.split("+") if entry.faults else [],
        }
