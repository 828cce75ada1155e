"""The data set as one run sees it."""

from dataclasses import dataclass
from functools import cached_property

import dagster as dg
import pandas as pd

from sfd_core.data.cache import Progress
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.diagnoser import Diagnoser
from sfd_core.features.table import FeatureTable, extract_features
from sfd_core.settings import Settings
from sfd_core.training import build_features
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.store.home import DatasetStore


@dataclass(frozen=True)
class DatasetReader:
    """Reads the folder once, and computes features through the home's cache and the cluster."""

    bench: BenchResource
    store: DatasetStore
    progress: Progress | None

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.open(self.store.folder)

    @cached_property
    def survey(self) -> pd.DataFrame:
        with self.bench.cluster():
            return survey(self.dataset, self.store.home.cache, self.progress)

    def training_features(self, recordings: pd.DataFrame, settings: Settings) -> FeatureTable:
        cache = self.store.home.cache
        with self.bench.cluster():
            return build_features(self.dataset, recordings, settings, cache, self.progress)

    def features(self, recordings: pd.DataFrame, model: Diagnoser) -> FeatureTable:
        """The features of survey rows as `model` needs them."""
        cache = self.store.home.cache
        with self.bench.cluster():
            return extract_features(self.dataset, recordings, model.extractor, cache, self.progress)


@dg.resource(required_resource_keys={"bench", "run", "progress"})
def dataset_reader(context: dg.InitResourceContext) -> DatasetReader:
    """The data set's recordings and their features."""
    resources = context.resources
    return DatasetReader(resources.bench, resources.run.store, resources.progress)
