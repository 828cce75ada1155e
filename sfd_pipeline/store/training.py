"""One training: a folder with its options and the output of each asset, and one MLflow run.

Only `raw_signals` begins a training. Everything later follows from its content and options, so
the files of one folder always belong together, whichever Dagster runs wrote them.
"""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sfd_core.data.cache import cache_key
from sfd_core.data.dataset.splits import assign_splits
from sfd_core.diagnoser import Diagnoser
from sfd_core.features.table import FeatureTable
from sfd_core.settings import Settings
from sfd_core.storage.files import write_atomically
from sfd_pipeline.store.documents import read_document, write_document
from sfd_pipeline.store.home import DatasetStore
from sfd_pipeline.store.options import DEFAULT_OPTIONS, settings_from

KEPT_TRAININGS = 10
_SUFFIXES = {pd.DataFrame: "parquet", FeatureTable: "parquet", Diagnoser: "sfd"}


@dataclass(frozen=True)
class Training:
    store: DatasetStore
    number: int

    @classmethod
    def begin(cls, store: DatasetStore, options: dict[str, Any], dagster_run_id: str) -> Training:
        earlier = cls.all(store)
        training = cls(store, earlier[0].number + 1 if earlier else 1)
        training.update_facts(options=options, dagster_run_id=dagster_run_id)
        return training

    @classmethod
    def all(cls, store: DatasetStore) -> list[Training]:
        """Newest first."""
        numbers = [int(folder.name) for folder in store.path.glob("trainings/[0-9]*")]
        return [cls(store, number) for number in sorted(numbers, reverse=True)]

    @classmethod
    def of_run(cls, store: DatasetStore, dagster_run_id: str) -> Training:
        return next(t for t in cls.all(store) if t.facts().get("dagster_run_id") == dagster_run_id)

    @classmethod
    def prune(cls, store: DatasetStore) -> None:
        """Delete old outputs, but never those of the newest training that reached its report."""
        trainings = cls.all(store)
        whole = next((each for each in trainings if each.report.exists()), None)
        for training in trainings[KEPT_TRAININGS:]:
            if training != whole:
                shutil.rmtree(training.path, ignore_errors=True)

    @property
    def path(self) -> Path:
        return self.store.path / "trainings" / str(self.number)

    def facts(self) -> dict[str, Any]:
        return read_document(self.path / "training.json")

    def update_facts(self, **changes: Any) -> None:
        write_document(self.path / "training.json", self.facts() | changes)

    @property
    def options(self) -> dict[str, Any]:
        return DEFAULT_OPTIONS | self.facts()["options"]

    @property
    def settings(self) -> Settings:
        return settings_from(self.options)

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

    def _file(self, asset: str, kind: type) -> Path:
        return self.path / f"{asset}.{_SUFFIXES.get(kind, 'json')}"

    def save(self, asset: str, value: Any) -> Path:
        path = self._file(asset, type(value))
        if isinstance(value, pd.DataFrame):
            with write_atomically(path) as draft:
                value.to_parquet(draft)
        else:
            value.save(path)
        return path

    def load(self, asset: str, kind: Any) -> Any:
        path = self._file(asset, kind)
        return pd.read_parquet(path) if kind is pd.DataFrame else kind.load(path)
