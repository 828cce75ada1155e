"""A model's verdicts on a data set's recordings, from their features."""

from collections.abc import Iterable

import pandas as pd

from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.features.table import FeatureTable
from sfd_pipeline.store.entry import Entry

_KEY = ["file", "sha256", "unit", "rpm", "sample_rate"]


def verdicts(diagnoser: Diagnoser, table: FeatureTable) -> list[Entry]:
    """One for each recording of `table`, those that it rejected included."""
    found = [*diagnoser.diagnose_table(table), *map(Diagnosis.invalid, table.rejected["problem"])]
    rows = _rows(table.surveyed, [*_KEY, "time"])
    return [
        Entry.of(diagnosis, diagnoser, recorded=row.pop("time") or "", **row)
        for diagnosis, row in zip(found, rows, strict=True)
    ]


def on_record(recordings: pd.DataFrame, entries: Iterable[Entry]) -> list[Entry | None]:
    """For each survey row, the entry about it, if there is one."""
    known = {tuple(getattr(entry, name) for name in _KEY): entry for entry in entries}
    return [known.get(tuple(row.values())) for row in _rows(recordings, _KEY)]


def _rows(recordings: pd.DataFrame, columns: list[str]) -> list[dict]:
    """With None for NaN, as the record has it."""
    cells = recordings[columns].astype(object)
    return cells.where(cells.notna(), None).to_dict("records")
