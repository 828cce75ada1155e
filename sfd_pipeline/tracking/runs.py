"""One MLflow run, logged in batches."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunInfo, RunTag

from sfd_core.data.cache import cache_key
from sfd_pipeline.store.home import Home
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking.connection import connect
from sfd_pipeline.tracking.links import dagster_url, has_server, mlflow_url

Value = TypeVar("Value")


@dataclass(frozen=True)
class TrackedRun:
    client: MlflowClient
    info: RunInfo

    @classmethod
    def start(cls, home: Home, experiment: str, name: str, tags: Mapping[str, str]) -> "TrackedRun":
        client = connect(home)
        with home.lock("mlflow"):
            experiment_id = _experiment_id(client, home, experiment)
        return cls(client, client.create_run(experiment_id, tags=dict(tags), run_name=name).info)

    @classmethod
    def of_training(cls, training: Training, dagster_run_id: str) -> "TrackedRun":
        """The training's one run, which is started if there is none."""
        store, facts = training.store, training.facts()
        if "mlflow_run_id" in facts:
            client = connect(store.home)
            return cls(client, client.get_run(facts["mlflow_run_id"]).info)
        preset, link = facts["options"]["preset"], f"{dagster_url()}/runs/{dagster_run_id}"
        tags = {
            "dagster.run_id": dagster_run_id,
            "mlflow.note.content": f"[This training's run in Dagster]({link})",
            "mlflow.source.name": "sfd",
            "preset": preset,
            "folder": str(store.folder),
        }
        run = cls.start(store.home, store.name, f"{preset}-{training.number}", tags)
        training.update_facts(mlflow_run_id=run.id)
        return run

    @property
    def id(self) -> str:
        return self.info.run_id

    @property
    def url(self) -> str:
        return f"{mlflow_url()}/#/experiments/{self.info.experiment_id}/runs/{self.id}"

    def log(
        self,
        *,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
        curves: Mapping[str, Iterable[tuple[int, float]]] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Log everything in one batch. A curve is a series of (step, value)."""
        now = int(time.time() * 1000)
        series = {name: [(0, value)] for name, value in (metrics or {}).items()} | {
            **(curves or {})
        }
        self.client.log_batch(
            self.id,
            metrics=[
                Metric(name, float(value), now, int(step))
                for name, points in series.items()
                for step, value in points
            ],
            params=[Param(name, str(value)) for name, value in (params or {}).items()],
            tags=[RunTag(name, value) for name, value in (tags or {}).items()],
        )

    def log_file(self, path: Path) -> None:
        self.client.log_artifact(self.id, str(path))

    def end(self, status: str) -> None:
        self.client.set_terminated(self.id, status)


def metric_names(prefix: str, values: Mapping[str, Value]) -> dict[str, Value]:
    """`values` under names that MLflow takes, and that differ wherever the labels do."""

    def name(label: str) -> str:
        plain = re.sub(r"[^\w -]", "_", label.replace("+", " and "))[:150]
        return plain if plain == label else f"{plain}.{cache_key(label)[:4]}"

    return {f"{prefix}/{name(label)}": value for label, value in values.items()}


def _experiment_id(client: MlflowClient, home: Home, name: str) -> str:
    if experiment := client.get_experiment_by_name(name):
        if experiment.lifecycle_stage == "deleted":  # it keeps its name, and takes no runs
            client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id
    # Without a location, a database's artifacts would follow the working directory.
    location = None if has_server() else (home.path / "artifacts" / name).as_uri()
    kind = {"mlflow.experimentKind": "custom_model_development"}  # the UI opens on the runs
    return client.create_experiment(name, location, kind)


def fail_unfinished(home: Home, experiment: str, dagster_run_id: str, why: str) -> None:
    """Close what a Dagster run that died has left running."""
    client = connect(home)
    if found := client.get_experiment_by_name(experiment):
        query = f"tags.`dagster.run_id` = '{dagster_run_id}' AND status = 'RUNNING'"
        for run in client.search_runs([found.experiment_id], query):
            client.set_tag(run.info.run_id, "error", why)
            client.set_terminated(run.info.run_id, "FAILED")
