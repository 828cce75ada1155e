"""One MLflow run, logged in batches."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunInfo, RunTag
from mlflow.exceptions import MlflowException

from sfd_core.data.cache import cache_key
from sfd_pipeline.store.home import Home
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking.connection import connect
from sfd_pipeline.tracking.links import dagster_url, has_server, mlflow_link

_CHAMPION_MARK = "★ champion "


@dataclass(frozen=True)
class TrackedRun:
    home: Home
    client: MlflowClient
    info: RunInfo

    @classmethod
    def start(cls, home: Home, experiment: str, name: str, tags: Mapping[str, str]) -> TrackedRun:
        client = connect(home)
        run = client.create_run(experiment_id(home, experiment), tags=dict(tags), run_name=name)
        return cls(home, client, run.info)

    @classmethod
    def find(cls, home: Home, run_id: str | None) -> TrackedRun | None:
        """None if the run has been deleted."""
        client = connect(home)
        run = find_run(client, run_id)
        return cls(home, client, run.info) if run and run.info.lifecycle_stage == "active" else None

    @classmethod
    def of_training(cls, training: Training, dagster_run_id: str) -> TrackedRun:
        """The training's one run, which is started if there is none or it has been deleted."""
        store, preset = training.store, training.options["preset"]
        if run := cls.find(store.home, training.facts().get("mlflow_run_id")):
            return run
        tags = {
            **dagster_tags(store.home, dagster_run_id),
            "mlflow.source.name": "sfd",
            "preset": preset,
            "folder": str(store.folder),
        }
        run = cls.start(store.home, store.name, f"{preset} (no version)", tags)
        run.log(params=training.settings.flat())
        training.update_facts(mlflow_run_id=run.id)
        return run

    @property
    def id(self) -> str:
        return self.info.run_id

    @property
    def url(self) -> str:
        return mlflow_link(self.home, f"experiments/{self.info.experiment_id}/runs/{self.id}")

    def artifact_url(self, name: str) -> str:
        page = f"experiments/{self.info.experiment_id}/runs/{self.id}/artifacts/{name}"
        return mlflow_link(self.home, page)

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

    def rename(self, name: str) -> None:
        self.client.update_run(self.id, name=name)

    def end(self, status: str) -> None:
        self.client.set_terminated(self.id, status)


def find_run(client: MlflowClient, run_id: str | None) -> Run | None:
    """None if the run has been deleted for good."""
    try:
        return client.get_run(run_id) if run_id else None
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def dagster_tags(home: Home, run_id: str) -> dict[str, str]:
    """The tags that tie an MLflow run to a Dagster run."""
    link = f"[This run in Dagster]({dagster_url(home)}/runs/{run_id})"
    return {"dagster.run_id": run_id, "mlflow.note.content": link}


def mark_champion(client: MlflowClient, experiment: str, run_id: str | None) -> None:
    """Give this run, and no other, the tag `champion` and a mark in its name."""
    if not (found := client.get_experiment_by_name(experiment)):
        return
    for run in client.search_runs([found.experiment_id], "tags.champion = 'yes'"):
        if run.info.run_id != run_id:
            client.update_run(run.info.run_id, name=run.info.run_name.removeprefix(_CHAMPION_MARK))
            client.delete_tag(run.info.run_id, "champion")
    own = find_run(client, run_id)
    if own and own.info.lifecycle_stage == "active":
        if "champion" not in own.data.tags:
            client.set_tag(own.info.run_id, "champion", "yes")
        if not own.info.run_name.startswith(_CHAMPION_MARK):
            client.update_run(own.info.run_id, name=_CHAMPION_MARK + own.info.run_name)


def metric_names[Value](prefix: str, values: Mapping[str, Value]) -> dict[str, Value]:
    """`values` under names that MLflow takes, and that differ wherever the labels do."""

    def name(label: str) -> str:
        plain = re.sub(r"[^\w -]", "_", label.replace("+", " and "))[:150]
        return plain if plain == label else f"{plain}.{cache_key(label)[:4]}"

    return {f"{prefix}/{name(label)}": value for label, value in values.items()}


def experiment_id(home: Home, name: str) -> str:
    """Of the experiment of this name, which is created or restored if need be."""
    client = connect(home)
    with home.lock("mlflow"):
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage == "deleted":  # it keeps its name, and takes no runs
                client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id
        # Without a location, a database's artifacts would follow the working directory.
        location = None if has_server() else (home.artifacts / name).as_uri()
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
