"""The record of what each champion said about each unlabelled recording. Rows are only added."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from sfd_core.diagnoser import Diagnoser
from sfd_core.features.table import FeatureTable
from sfd_core.storage.files import write_atomically
from sfd_pipeline.store.home import DatasetStore

_KEY = ["file", "sha256", "unit", "rpm", "sample_rate"]
COLUMNS = [*_KEY, "model_id", "time", "verdict", "faults", "reason", "deviation"]


def record_path(store: DatasetStore) -> Path:
    return store.path / "diagnoses-v1.parquet"


def read_record(store: DatasetStore) -> pd.DataFrame:
    path = record_path(store)
    return pd.read_parquet(path) if path.exists() else pd.DataFrame(columns=COLUMNS)


def search_record(record: pd.DataFrame, text: str) -> pd.DataFrame:
    """The rows whose file or unit holds `text`, or whose hash begins with a long one."""
    names = (record["file"] + "\n" + record["unit"]).astype(str)
    hashes = record["sha256"].astype(str).str.startswith(text.lower()) & (len(text) >= 8)
    return record[names.str.contains(text, case=False, regex=False) | hashes]


def undiagnosed(recordings: pd.DataFrame, record: pd.DataFrame, model_id: str) -> pd.DataFrame:
    """The survey rows on which this model has not yet given its verdict."""

    return recordings[~_keys(recordings).isin(_keys(record[record["model_id"] == model_id]))]


def current_verdicts(recordings: pd.DataFrame, record: pd.DataFrame, model_id: str) -> pd.DataFrame:
    """This model's verdict on each of the survey rows, those that do not pass first."""
    rows = record[(record["model_id"] == model_id) & _keys(record).isin(_keys(recordings))]
    return rows.sort_values("file").sort_values("verdict", key=lambda v: v == "pass", kind="stable")


def _keys(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[_KEY].astype(object).map(str))


def verdicts(diagnoser: Diagnoser, table: FeatureTable) -> pd.DataFrame:
    """One row of the record for each recording of `table`, those that it rejected included."""
    judged = [
        (each.verdict, "+".join(each.faults), each.reason, each.deviation)
        for each in diagnoser.diagnose_table(table)
    ]
    judged += [("invalid", "", problem, None) for problem in table.rejected["problem"]]
    found = pd.DataFrame(judged, columns=COLUMNS[-4:]).astype({"deviation": float})
    rows = table.surveyed[_KEY]
    return rows.assign(model_id=diagnoser.model_id, time=datetime.now(UTC)).join(found)


def extend_record(store: DatasetStore, record: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    record = pd.concat([record, rows], ignore_index=True) if len(record) else rows
    with write_atomically(record_path(store)) as draft:
        record.to_parquet(draft)
    return record
