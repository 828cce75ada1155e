"""The steps of the papers' method around any learner, as the studies vary them."""

import numpy as np
from sklearn.base import BaseEstimator

from sfd_core.data.labels.names import NORMAL, join_faults
from sfd_core.features.examples import Examples
from sfd_core.features.schema import Features
from sfd_core.features.table import FeatureTable
from sfd_core.labelling.scores import indicator, scores_by_kind
from sfd_core.models.baselines import Contests
from sfd_core.models.classifiers import label_scores

MEASURES = [
    f"{kind}{name}"
    for name in ("f_measure", "exact_match")
    for kind in ("single/", "simultaneous/", "")
]
"""The scores that the studies compare, named as in `Evaluation.metrics`."""


class Method:
    """A learner fitted to training windows, with each of their label sets as a class."""

    def __init__(
        self, learner: BaseEstimator, examples: Examples, *, pairwise: bool, seed: int
    ) -> None:
        self.examples = examples
        self.contests = Contests(learner, pairwise=pairwise, seed=seed)
        self.contests.fit(_inputs(examples.features), examples.label)

    def accuracy(self, table: FeatureTable) -> float:
        """How often the top class is right, among the recordings of classes that were learnt."""
        classes = np.array([join_faults(faults) for faults in self.examples.label_sets])
        windows, owner = table.stack()
        top = _mean_by(owner, self.contests.scores(_inputs(windows))).argmax(axis=1)
        truth = table.recordings["faults"]
        return float((truth == classes[top])[truth.isin(classes)].mean())

    def scores(self, table: FeatureTable) -> tuple[np.ndarray, np.ndarray]:
        """Scores and truth, (recordings, labels), with "normal" first."""
        windows, owner = table.stack()
        scores = label_scores(self.contests.scores(_inputs(windows)), self.examples.members)
        true_sets = [text.split("+") for text in table.recordings["faults"]]
        return _mean_by(owner, scores), indicator(true_sets, (NORMAL, *self.examples.faults))


def measures(named: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """As in any verdict, "normal" is dropped where a fault is named too."""
    named = np.column_stack([named[:, 0] & ~named[:, 1:].any(axis=1), named[:, 1:]])
    found = scores_by_kind(named, truth)
    return {name: found[name] for name in MEASURES}


def _inputs(windows: Features) -> np.ndarray:
    return windows.values.astype(float)


def _mean_by(owner: np.ndarray, values: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    return np.add.reduceat(values, starts) / np.bincount(owner)[:, None]
