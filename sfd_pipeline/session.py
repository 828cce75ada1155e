"""One Dagster run's hold on a data set: what its assets share, and their IO manager."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import dagster as dg
import pandas as pd
from filelock import Timeout

from sfd_core.data.cache import Progress
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ModelError, SfdError
from sfd_core.features.table import FeatureTable, extract_features
from sfd_pipeline.history import DATASET_TAG, close_dead_run, event_log_open, failure_of, prune_runs
from sfd_pipeline.resources import BenchResource
from sfd_pipeline.tracking.registry import Registry
from sfd_pipeline.training import Training


class Session(dg.IOManager):
    def __init__(self, bench: BenchResource, progress: Progress | None) -> None:
        self.store, self.cluster, self.progress = bench.store, bench.cluster, progress
        self.cache = self.store.home.cache
        self.current: Training | None = None
        self._outputs: dict[str, object] = {}

    @property
    def training(self) -> Training:
        assert self.current, "a training is begun by raw_signals, or taken up by loading an input"
        return self.current

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.open(self.store.folder)

    @cached_property
    def survey(self) -> pd.DataFrame:
        """The recordings as this run found them."""
        with self.cluster():
            return survey(self.dataset, self.cache, self.progress)

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.store.home, self.store.name)

    def champion(self) -> Diagnoser:
        if not (version := self.registry.champion()):
            raise ModelError("There is no champion yet. Materialize all assets first.")
        return self.registry.load(version)

    def features(self, recordings: pd.DataFrame, model: Diagnoser) -> FeatureTable:
        """The features of survey rows as `model` needs them."""
        with self.cluster():
            return extract_features(
                self.dataset, recordings, model.extractor, self.cache, self.progress
            )

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Show work that cannot be counted as one step."""
        if self.progress:
            self.progress(name, 0, 1)
        yield
        if self.progress:
            self.progress(name, 1, 1)

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        asset = context.asset_key.to_user_string()
        path = self.training.save(asset, obj)
        self._outputs[asset] = obj
        context.add_output_metadata({"path": dg.MetadataValue.path(path)})

    def load_input(self, context: dg.InputContext) -> Any:
        asset = context.asset_key.to_user_string()
        if asset not in self._outputs:
            inputs = context.op_def.input_defs
            self._take_up([each.name for each in inputs if not each.dagster_type.is_nothing])
            self._outputs[asset] = self.training.load(asset, context.dagster_type.typing_type)
        return self._outputs[asset]

    def _take_up(self, assets: Collection[str]) -> None:
        """Keep to this run's training, or else take the newest one that has these outputs."""
        for training in [self.current] if self.current else Training.all(self.store):
            if all(map(training.has, assets)):
                self.current = training
                return
        raise SfdError(f"This needs {', '.join(assets)} of one training. Materialize them too.")


@dg.resource(required_resource_keys={"bench", "progress"})
def session_resource(context: dg.InitResourceContext) -> Iterator[Session]:
    """Runs on one data set take turns, whoever started them, and each clears up after the last."""
    assert context.instance and context.run
    instance, run_id = context.instance, context.run.run_id
    session = Session(context.resources.bench, context.resources.progress)
    store = session.store
    instance.add_run_tags(run_id, {DATASET_TAG: store.name})
    store.ensure_folder(session.progress)
    try:
        turn = store.take_turn(timeout=0)
    except Timeout:
        with session.stage("Waiting for another run"):
            turn = store.take_turn()
    with turn, event_log_open(instance, run_id):
        close_dead_run(instance, store)
        Training.prune(store)
        prune_runs(instance, store)
        store.remember(running=run_id)
        try:
            yield session
        finally:
            failure = failure_of(instance, run_id)
            if session.current:
                session.current.run.log(tags={"error": failure} if failure else {})
                session.current.run.end("FAILED" if failure else "FINISHED")
            store.remember(running=None, failure=failure)


@dg.io_manager(required_resource_keys={"session"})
def io_manager(context: dg.InitResourceContext) -> Session:
    """Parquet for tables and the model format for models, in the folder of one training."""
    return context.resources.session
