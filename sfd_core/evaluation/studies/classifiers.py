"""Five learners, each one against all and pairwise (2015, tables 4–5; 2023, tables 4–5)."""

from collections.abc import Iterator
from itertools import product
from time import perf_counter

from sklearn.base import BaseEstimator

from sfd_core.evaluation.reports.chart import Chart
from sfd_core.evaluation.studies.method import Method, measures
from sfd_core.evaluation.studies.result import StudyResult, mean_series
from sfd_core.evaluation.studies.stability import measure_preset
from sfd_core.evaluation.studies.trials import Splits, Trial, Trials
from sfd_core.features.examples import Examples
from sfd_core.labelling.threshold import grid_threshold
from sfd_core.models.baselines import LEARNERS
from sfd_core.settings import preset

STRATEGIES = {"one against all": False, "pairwise": True}


def classifiers(trials: Trials) -> StudyResult:
    """PNN, SVM, ELM, KELM and SBELM, one against all and pairwise, then the default preset."""
    default = preset(seed=trials.settings.seed)
    entropy, full = trials.features(trials.settings), trials.features(default)

    def measure(trial: Trial) -> Iterator[dict]:
        splits = trial.cut(entropy)
        for (name, candidates), (strategy, pairwise) in product(
            LEARNERS.items(), STRATEGIES.items()
        ):
            found = _measure_best(candidates, splits, pairwise, trial.seed)
            yield {"learner": name, "strategy": strategy, **found}
        found = measure_preset(default, trial, full)
        yield {"learner": default.name, "strategy": "default preset", **found}

    rows = trials.run(measure, 10)
    names = list(rows["learner"].unique())
    placed = rows.assign(x=rows["learner"].map(names.index))
    charts = {
        name: Chart(
            f"{words} on the test recordings, ± 1 SD",
            "",
            words,
            mean_series(placed, "strategy", "x", name, "dots"),
            y_range=(0, 1),
            categories=names,
        )
        for name, words in (("f_measure", "F-measure"), ("exact_match", "Exact match"))
    }
    return StudyResult(rows, ["learner", "strategy"], charts)


def _measure_best(
    candidates: list[BaseEstimator], splits: Splits, pairwise: bool, seed: int
) -> dict[str, float]:
    """The validation set picks the candidate and its threshold; the times are the winner's."""
    examples, tuned = Examples.of(splits.train, seed), []
    for learner in candidates:
        start = perf_counter()
        method = Method(learner, examples, pairwise=pairwise, seed=seed)
        search = grid_threshold(*method.scores(splits.val))
        tuned.append((search, method, perf_counter() - start))
    search, method, training = max(tuned, key=lambda each: each[0].f_measure)
    start = perf_counter()
    scores, truth = method.scores(splits.test)
    testing = perf_counter() - start
    return {
        "threshold": search.threshold,
        **measures(scores >= search.threshold, truth),
        "train_ms": 1000 * training,
        "test_ms": 1000 * testing,
    }
