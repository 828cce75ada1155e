"""The one trial loop: each trial deals the units out afresh, over features computed once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd
from threadpoolctl import threadpool_limits

from sfd_core.data.cache import Cache, Progress
from sfd_core.data.dataset.splits import assign_splits
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.errors import DatasetError
from sfd_core.features.table import FeatureTable
from sfd_core.settings import Settings, preset
from sfd_core.training import build_features

_FEWEST_TO_LEARN = 3  # recordings of a class; the SVM's probabilities take three folds


class Splits(NamedTuple):
    train: FeatureTable
    val: FeatureTable
    test: FeatureTable


@dataclass(frozen=True)
class Trial:
    seed: int
    split_of: dict[str, str]
    """The split of each file."""

    def cut(self, table: FeatureTable) -> Splits:
        """The table's recordings as this trial has dealt them."""
        split = table.recordings["file"].map(self.split_of)
        dealt = replace(table, recordings=table.recordings.assign(split=split))
        splits = Splits(*(dealt.select(split == name) for name in Splits._fields))
        counts = splits.train.recordings["faults"].value_counts()
        if few := [str(label) for label in counts.index[counts < _FEWEST_TO_LEARN]]:
            raise DatasetError(
                f"A study needs {_FEWEST_TO_LEARN} training recordings of each class beside those "
                f"held out, so about 5 units a class. There are too few of: {', '.join(few)}."
            )
        if not (len(splits.val) and len(splits.test)):
            raise DatasetError(
                "A study needs recordings to hold out for validation and for testing. Add units, "
                "or pin fewer of them in the `split` column."
            )
        return splits


@dataclass(frozen=True)
class Trials:
    """A surveyed data set, and how to run trials on it."""

    dataset: Dataset
    recordings: pd.DataFrame
    settings: Settings
    count: int | None
    cache: Cache | None
    progress: Progress | None

    @classmethod
    def open(
        cls,
        folder: str | Path,
        *,
        preset_name: str = "psbelm",
        seed: int = 0,
        count: int | None = None,
        cache: Cache | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Survey a data set for the studies.

        Parameters
        ----------
        folder : str or Path
        preset_name : {"psbelm", "hmlc"}
            The paper whose windows and splits are used.
        seed : int
            Of the first trial.
        count : int, optional
            Replaces each study's own number of trials.
        cache : Cache, optional
        progress : callable, optional
            Called with the name of a stage, the steps done and the steps in all.

        Examples
        --------
        >>> Trials.open("data/bench", count=2).settings.name
        'psbelm'
        """
        # The 2015 paper's wavelet: one searched for here would have seen other trials' test units.
        settings = preset(preset_name, seed=seed, wavelets=("db4",), levels=(3,))
        if not settings.follows_papers:
            raise DatasetError("A study follows one of the papers: choose preset psbelm or hmlc.")
        if count is not None and count < 1:
            raise DatasetError(f"A study needs at least one trial, not {count}.")
        dataset = Dataset.open(folder)
        # Fixed limits are the user's rule, and say nothing about a method.
        dataset = replace(dataset, setup=replace(dataset.setup, limits=None))
        recordings = survey(dataset, cache, progress)
        return cls(
            dataset, recordings[recordings["faults"] != ""], settings, count, cache, progress
        )

    def features(self, settings: Settings) -> FeatureTable:
        dealt = self.recordings.assign(split=self._deal(self.settings.seed))
        return build_features(self.dataset, dealt, settings, self.cache, self.progress)

    def run(self, measure: Callable[[Trial], Iterable[dict[str, Any]]], count: int) -> pd.DataFrame:
        """The rows that `measure` gives for each trial, numbered from 1 in a column `trial`."""
        count, rows = self.count or count, []
        with threadpool_limits(1):  # threads only slow down matrices this small
            for done in range(count):
                self._report(done, count)
                seed = (self.settings.seed + done) % 2**32
                trial = Trial(
                    seed, dict(zip(self.recordings["file"], self._deal(seed), strict=True))
                )
                rows += [{"trial": done + 1, **row} for row in measure(trial)]
        self._report(count, count)
        return pd.DataFrame(rows)

    def _deal(self, seed: int) -> pd.Series:
        return assign_splits(self.recordings, self.settings.split, seed)[0]

    def _report(self, done: int, count: int) -> None:
        if self.progress:
            self.progress("Trials", done, count)
