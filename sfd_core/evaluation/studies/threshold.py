"""What tuning the threshold gains (2015, section 4.2), and how steady PSO is (2023, 4.3.3)."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from sfd_core.errors import DatasetError
from sfd_core.evaluation.reports.chart import Chart
from sfd_core.evaluation.studies.method import Method, measures
from sfd_core.evaluation.studies.result import StudyResult, mean_series
from sfd_core.evaluation.studies.trials import Trial, Trials
from sfd_core.features.examples import Examples
from sfd_core.labelling.threshold import grid_threshold, pso_threshold
from sfd_core.models.sbelm.classifier import SBELMClassifier

FOLDS, SWARMS = 5, 50
SEARCHES: dict[str, Callable[[np.ndarray, np.ndarray, int], float]] = {
    "0.5": lambda scores, truth, seed: 0.5,
    "grid": lambda scores, truth, seed: grid_threshold(scores, truth).threshold,
    "PSO": lambda scores, truth, seed: pso_threshold(scores, truth, seed).threshold,
}


def threshold(trials: Trials) -> StudyResult:
    """0.5 against the grid against PSO, in 5 folds of the validation set; PSO's spread."""
    table = trials.features(trials.settings)
    validations = []

    def measure(trial: Trial) -> Iterator[dict]:
        train, val, _ = trial.cut(table)
        units = val.recordings["group"]
        if units.nunique() < FOLDS:
            raise DatasetError(
                f"The threshold study needs {FOLDS} validation units for its folds, but this data "
                f"set gives {units.nunique()}. Add units."
            )
        examples = Examples.of(train, trial.seed)
        scores, truth = Method(
            SBELMClassifier(guided=False), examples, pairwise=True, seed=trial.seed
        ).scores(val)
        validations.append((scores, truth))
        folds = list(
            GroupKFold(FOLDS, shuffle=True, random_state=trial.seed).split(units, None, units)
        )
        for name, search in SEARCHES.items():
            cut = np.empty(len(val))
            for tuning, held in folds:
                cut[held] = search(scores[tuning], truth[tuning], trial.seed)
            yield {
                "search": name,
                "threshold": cut.mean(),
                **measures(scores >= cut[:, None], truth),
            }

    rows = trials.run(measure, 20)
    chart = Chart(
        "F-measure with the threshold tuned on other folds",
        "trial",
        "F-measure",
        mean_series(rows, "search", "trial", "f_measure"),
    )
    swarms = [pso_threshold(*validations[0], seed) for seed in range(SWARMS)]
    spread = pd.DataFrame(
        {
            "trial": np.arange(SWARMS) + 1,
            "search": f"{SWARMS} swarms on one set",
            "threshold": [swarm.threshold for swarm in swarms],
            "f_measure": [swarm.f_measure for swarm in swarms],
        }
    )
    finding = (
        f"The {SWARMS} swarms are scored on the set that they tuned on; the SD of their "
        f"F-measure is {spread['f_measure'].std():.5f}."
    )
    return StudyResult(pd.concat([rows, spread]), ["search"], {"f_measure": chart}, [finding])
