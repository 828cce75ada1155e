"""A Dagster run's turn on a data set, and the training that it works on."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg
from filelock import Timeout

from sfd_core.errors import SfdError
from sfd_pipeline.orchestration.failures import traces_restored
from sfd_pipeline.orchestration.history import (
    DATASET_TAG,
    close_dead_run,
    event_log_open,
    failure_of,
    prune_runs,
)
from sfd_pipeline.orchestration.resources import stage
from sfd_pipeline.store.home import DatasetStore
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking.registry import Registry
from sfd_pipeline.tracking.runs import TrackedRun

TRAINING_TAG = "sfd/training"


@dataclass(frozen=True)
class ActiveRun:
    """A run that holds its data set's lock. A tag on the Dagster run names its training."""

    instance: dg.DagsterInstance
    run_id: str
    store: DatasetStore

    def find_training(self) -> Training | None:
        run = self.instance.get_run_by_id(self.run_id)
        number = run.tags.get(TRAINING_TAG) if run else None
        return Training(self.store, int(number)) if number else None

    @property
    def training(self) -> Training:
        training = self.find_training()
        assert training, "raw_signals begins a training, and loading an input joins one"
        return training

    @property
    def mlflow_run(self) -> TrackedRun:
        return TrackedRun.of_training(self.training, self.run_id)

    @property
    def registry(self) -> Registry:
        return Registry(self.store.home, self.store.name)

    def begin_training(self, options: dict[str, Any]) -> Training:
        training = Training.begin(self.store, options, self.run_id)
        self.instance.add_run_tags(self.run_id, {TRAINING_TAG: str(training.number)})
        self.instance.add_run_tags(self.run_id, {"mlflow/run_id": self.mlflow_run.id})
        return training

    def join_training(self, assets: Collection[str]) -> Training:
        """This run's training, or else the newest one that has the outputs of `assets`."""
        own = self.find_training()
        for training in [own] if own else Training.all(self.store):
            if all(map(training.has, assets)):
                self.instance.add_run_tags(self.run_id, {TRAINING_TAG: str(training.number)})
                return training
        raise SfdError(f"This needs {', '.join(assets)} of one training. Materialize them too.")


@dg.resource(required_resource_keys={"bench", "progress"})
def active_run(context: dg.InitResourceContext) -> Iterator[ActiveRun]:
    """Runs on one data set take turns, whoever started them, and each clears up after the last."""
    assert context.instance and context.run
    instance, run_id = context.instance, context.run.run_id
    store, progress = context.resources.bench.store, context.resources.progress
    instance.add_run_tags(run_id, {DATASET_TAG: store.name})
    store.ensure_folder(progress)
    try:
        lock = store.acquire_lock(timeout=0)
    except Timeout:
        with stage(progress, "Waiting for another run"):
            lock = store.acquire_lock()
    with lock, traces_restored(), event_log_open(instance, run_id):
        close_dead_run(instance, store)
        Training.prune(store)
        prune_runs(instance, store)
        store.update_state(running=run_id)
        run = ActiveRun(instance, run_id, store)
        try:
            yield run
        finally:
            _finish(run)


def _finish(run: ActiveRun) -> None:
    """Note the outcome for the sensor, and close the MLflow run."""
    step, cause = failure_of(run.instance, run.run_id)
    failure, state = cause and f"{step}: {cause}", run.store.state()
    if failure:
        # The work is owed again even if the folder goes back to what it was before the failure.
        owed = "diagnosed" if step.startswith(("diagnoses", "trend")) else "checked"
        run.store.update_state(failure=failure, **{owed: None})
    elif state.get("checked") or run.find_training():  # new verdicts do not mend a failed training
        run.store.update_state(failure="")
    training = run.find_training()
    run_id = training.facts().get("mlflow_run_id") if training else None
    if run_id and (tracked := TrackedRun.find(run.store.home, run_id)):
        tracked.log(tags={"error": failure} if failure else {})
        tracked.end("FAILED" if failure else "FINISHED")
    run.store.update_state(running=None)
