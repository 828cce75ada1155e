"""How much the scores depend on the luck of the split (2015, figure 10; 2023, figure 12)."""

from dataclasses import replace
from math import nan
from statistics import mean
from time import perf_counter

from sfd_core.evaluation.evaluate import evaluate
from sfd_core.evaluation.reports.chart import Chart, Series
from sfd_core.evaluation.studies.method import MEASURES
from sfd_core.evaluation.studies.result import StudyResult
from sfd_core.evaluation.studies.trials import Trial, Trials
from sfd_core.features.table import FeatureTable
from sfd_core.settings import Settings
from sfd_core.training import fit_models, tune_thresholds


def stability(trials: Trials) -> StudyResult:
    """The papers' preset trained and tested on 100 reshuffled splits."""
    settings, table = trials.settings, trials.features(trials.settings)
    rows = trials.run(
        lambda trial: [{"preset": settings.name, **measure_preset(settings, trial, table)}], 100
    )
    shown = {"f_measure": "F-measure", "exact_match": "exact match"}
    series = [Series(words, rows["trial"], rows[name]) for name, words in shown.items()]
    chart = Chart("Test scores of each trial", "trial", "score", series, y_range=(0, 1))
    findings = [
        f"The {words} lies between {rows[name].min():.3f} and {rows[name].max():.3f}."
        for name, words in shown.items()
    ]
    return StudyResult(rows, ["preset"], {"trials": chart}, findings)


def measure_preset(settings: Settings, trial: Trial, table: FeatureTable) -> dict[str, float]:
    """Train, tune and test as `sfd run` does. The times leave out the features."""
    train, val, test = trial.cut(table)
    start = perf_counter()
    diagnoser = tune_thresholds(fit_models(train, replace(settings, seed=trial.seed)), val)
    trained = perf_counter()
    diagnoser.diagnose_table(test)
    tested = perf_counter()
    metrics = evaluate(diagnoser, test).metrics()
    return {
        "threshold": mean(diagnoser.thresholds.values()),
        **{name: metrics.get(name, nan) for name in MEASURES},
        "train_ms": 1000 * (trained - start),
        "test_ms": 1000 * (tested - trained),
    }
