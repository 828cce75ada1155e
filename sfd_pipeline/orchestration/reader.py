"""The data set as one run sees it."""

from dataclasses import dataclass
from functools import cached_property

import dagster as dg
import pandas as pd

from sfd_core.checking import find_problems
from sfd_core.data.cache import Progress
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.problem import Problem
from sfd_core.data.setup import SETUP_FILE
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import DatasetError
from sfd_core.features.table import FeatureTable, extract_features
from sfd_core.settings import Settings
from sfd_core.training import build_features
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.store.home import DatasetStore

_MOST_ERRORS = 5


@dataclass(frozen=True)
class DatasetReader:
    """Reads the folder once, and computes features through the home's cache and the cluster."""

    bench: BenchResource
    store: DatasetStore
    progress: Progress | None

    @cached_property
    def dataset(self) -> Dataset:
        """Even with mistakes in its labels, which `problems` then lists."""
        return Dataset.inspect(self.store.folder)

    @cached_property
    def survey(self) -> pd.DataFrame:
        with self.bench.cluster():
            return survey(self.dataset, self.store.home.cache, self.progress)

    @cached_property
    def problems(self) -> list[Problem]:
        """What `sfd check` lists about the labels and the labelled recordings, errors first."""
        labelled = self.survey[self.survey["faults"] != ""]
        return find_problems(self.dataset, labelled, self.store.home.cache)

    @property
    def errors(self) -> str:
        """The first few problems that stop a training; empty if there is none."""
        errors = [str(problem) for problem in self.problems if problem.severity == "error"]
        more = [f"`sfd check` lists all {len(errors)} errors."] * (len(errors) > _MOST_ERRORS)
        return "\n".join(errors[:_MOST_ERRORS] + more)

    def unlabelled(self) -> pd.DataFrame:
        """The survey rows to diagnose. A broken label sheet does not hold them up."""
        errors = [problem for problem in self.dataset.problems if problem.severity == "error"]
        if setup_errors := [problem for problem in errors if problem.file == SETUP_FILE]:
            raise DatasetError(str(setup_errors[0]))  # it says how the files are to be read
        rows = self.survey[self.survey["faults"] == ""]
        # While the sheet is broken, a recording may only seem to have lost its label.
        labelled = {known.sha256 for known in self.store.recordings} if errors else set()
        return rows[~rows["sha256"].isin(labelled)]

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
