"""Which wavelet and level tell the classes apart best (2015, section 4.1)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from sfd_core.evaluation.reports.chart import Chart
from sfd_core.evaluation.studies.method import Method
from sfd_core.evaluation.studies.result import StudyResult, mean_series
from sfd_core.evaluation.studies.trials import Trial, Trials
from sfd_core.features.examples import Examples
from sfd_core.models.sbelm.classifier import SBELMClassifier

WAVELETS, LEVELS = ("db3", "db4", "db5"), (3, 4, 5)


def wavelets(trials: Trials) -> StudyResult:
    """The validation accuracy of an SBELM for db3 to db5 at levels 3 to 5."""
    tables = {
        (name, level): trials.features(replace(trials.settings, wavelets=(name,), levels=(level,)))
        for name, level in product(WAVELETS, LEVELS)
    }

    def measure(trial: Trial) -> Iterator[dict]:
        for (name, level), table in tables.items():
            train, val, _ = trial.cut(table)
            learner, examples = SBELMClassifier(guided=False), Examples.of(train, trial.seed)
            method = Method(learner, examples, pairwise=False, seed=trial.seed)
            yield {"wavelet": name, "level": level, "accuracy": method.accuracy(val)}

    rows = trials.run(measure, 20)
    series = mean_series(rows.assign(x=rows["level"].map(LEVELS.index)), "wavelet", "x", "accuracy")
    title = "Accuracy by wavelet and level, ± 1 SD"
    chart = Chart(title, "level", "accuracy", series, categories=[str(level) for level in LEVELS])
    return StudyResult(rows, ["wavelet", "level"], {"accuracy": chart})
