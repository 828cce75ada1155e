"""One training: a folder with its options and the output of each asset, and one MLflow run.

Only `raw_signals` begins a training. Everything later follows from its content and options, so
the files of one folder always belong together, whichever Dagster runs wrote them.
"""

import json
import shutil
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from sfd_core.data.cache import cache_key
from sfd_core.data.dataset.splits import assign_splits
from sfd_core.diagnoser import Diagnoser
from sfd_core.features.table import FeatureTable
from sfd_core.settings import Settings, preset
from sfd_core.storage.files import write_atomically
from sfd_pipeline.documents import read_document, write_document
from sfd_pipeline.home import DatasetStore
from sfd_pipeline.links import dagster_url
from sfd_pipeline.promotion import Decision
from sfd_pipeline.tracking.runs import TrackedRun

KEPT_TRAININGS = 10
_SUFFIXES = {pd.DataFrame: "parquet", FeatureTable: "parquet", Diagnoser: "sfd", Decision: "json"}


def settings_from(options: dict[str, Any]) -> Settings:
    fields: dict[str, Any] = {
        key: tuple(v) if isinstance(v, list) else v for key, v in options.items()
    }
    return preset(fields.pop("preset"), **fields)


@dataclass
class Training:
    store: DatasetStore
    path: Path

    @classmethod
    def begin(cls, store: DatasetStore, options: dict[str, Any], dagster_run_id: str) -> "Training":
        earlier = cls.all(store)
        number = int(earlier[0].path.name) + 1 if earlier else 1
        link = f"{dagster_url()}/runs/{dagster_run_id}"
        tags = {
            "dagster.run_id": dagster_run_id,
            "mlflow.note.content": f"[This training's run in Dagster]({link})",
            "mlflow.source.name": "sfd",
            "preset": options["preset"],
            "folder": str(store.folder),
        }
        run = TrackedRun.start(store.home, store.name, f"{options['preset']}-{number}", tags)
        training = cls(store, store.path / "trainings" / str(number))
        training.remember(options=options, mlflow_run_id=run.id, dagster_run_id=dagster_run_id)
        return training

    @classmethod
    def all(cls, store: DatasetStore) -> list["Training"]:
        """Newest first."""
        folders = sorted(store.path.glob("trainings/[0-9]*"), key=lambda path: -int(path.name))
        return [cls(store, folder) for folder in folders]

    @classmethod
    def of_run(cls, store: DatasetStore, dagster_run_id: str) -> "Training":
        return next(t for t in cls.all(store) if t.facts().get("dagster_run_id") == dagster_run_id)

    @classmethod
    def prune(cls, store: DatasetStore) -> None:
        """Delete old outputs, but never those of the newest training that reached its report."""
        trainings = cls.all(store)
        whole = next((each for each in trainings if each.report.exists()), None)
        for training in trainings[KEPT_TRAININGS:]:
            if training is not whole:
                shutil.rmtree(training.path, ignore_errors=True)

    def facts(self) -> dict[str, Any]:
        return read_document(self.path / "training.json")

    def remember(self, **changes: Any) -> None:
        write_document(self.path / "training.json", self.facts() | changes)

    @cached_property
    def settings(self) -> Settings:
        return settings_from(self.facts()["options"])

    @cached_property
    def run(self) -> TrackedRun:
        return TrackedRun.open(self.store.home, self.facts()["mlflow_run_id"])

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def split(self, recordings: pd.DataFrame) -> pd.DataFrame:
        """Give each recording its split, as the ledger of this plan and seed allows."""
        plan, seed = self.settings.split, self.settings.seed
        path = (
            self.store.path / "ledgers" / f"{cache_key(json.dumps(asdict(plan)), seed)[:16]}.json"
        )
        splits, ledger = assign_splits(recordings, plan, seed, read_document(path).get("ledger"))
        write_document(path, {"plan": asdict(plan), "seed": seed, "ledger": ledger})
        return recordings.assign(split=splits)

    def has(self, asset: str) -> bool:
        return any(self.path.glob(f"{asset}.*"))

    def discard(self, asset: str) -> None:
        for path in self.path.glob(f"{asset}.*"):
            path.unlink()

    def save(self, asset: str, value: Any) -> Path:
        path = self.path / f"{asset}.{_SUFFIXES[type(value)]}"
        if isinstance(value, pd.DataFrame):
            with write_atomically(path) as draft:
                value.to_parquet(draft)
        else:
            value.save(path)
        return path

    def load(self, asset: str, kind: Any) -> Any:
        path = self.path / f"{asset}.{_SUFFIXES[kind]}"
        return pd.read_parquet(path) if kind is pd.DataFrame else kind.load(path)
