"""How sparse SBELM is, and how much the first size of its hidden layer matters (2023, 4.3.1–2)."""

from collections.abc import Iterator

import numpy as np

from sfd_core.evaluation.reports.chart import Chart
from sfd_core.evaluation.studies.method import Method
from sfd_core.evaluation.studies.result import StudyResult, mean_series
from sfd_core.evaluation.studies.trials import Trial, Trials
from sfd_core.features.examples import Examples
from sfd_core.models.baselines import ELM
from sfd_core.models.sbelm.classifier import SBELMClassifier

NODES = range(20, 301, 20)


def hidden_nodes(trials: Trials) -> StudyResult:
    """Nodes kept and validation accuracy against 20 to 300 initial nodes, SBELM beside ELM."""
    table = trials.features(trials.settings)

    def measure(trial: Trial) -> Iterator[dict]:
        train, val, _ = trial.cut(table)
        examples = Examples.of(train, trial.seed)
        for nodes in NODES:
            learners = {"SBELM": SBELMClassifier(nodes, guided=False), "ELM": ELM(nodes)}
            for name, learner in learners.items():
                method = Method(learner, examples, pairwise=True, seed=trial.seed)
                row = {"learner": name, "nodes": nodes, "accuracy": method.accuracy(val)}
                if name == "SBELM":
                    kept = [model.network_.nodes_kept for model in method.contests.models_]
                    row |= {"kept_a_pair": np.mean(kept), "kept_in_all": np.sum(kept)}
                yield row

    rows = trials.run(measure, 20)
    accuracy = mean_series(rows, "learner", "nodes", "accuracy")
    kept = mean_series(rows.dropna(), "learner", "nodes", "kept_a_pair")
    charts = {
        "accuracy": Chart("Accuracy, ± 1 SD", "initial nodes", "accuracy", accuracy),
        "nodes_kept": Chart(
            "Nodes kept by one pair's model, ± 1 SD", "initial nodes", "kept", kept
        ),
    }
    return StudyResult(rows, ["learner", "nodes"], charts)
