"""Scoring the new model on the test set, alone and against the champion."""

import dagster as dg
import pandas as pd

from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ForeignModelError, ModelError
from sfd_core.evaluation.evaluate import Evaluation, evaluate
from sfd_core.evaluation.reports.figures import key_figures
from sfd_core.evaluation.reports.report import render_report
from sfd_core.features.table import FeatureTable
from sfd_core.storage.files import write_atomically
from sfd_pipeline.assets.versions import CODE_VERSION
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.metadata import table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.orchestration.resources import stage
from sfd_pipeline.tracking.promotion import Decision, contest
from sfd_pipeline.tracking.registry import Registry, number

_HEADLINE_METRICS = (
    *("escape_rate", "false_reject_rate", "exact_match"),
    *("f_measure", "single/f_measure", "simultaneous/f_measure"),
)


@dg.asset(group_name="model", code_version=CODE_VERSION, kinds={"mlflow"})
def evaluation_report(
    context: dg.AssetExecutionContext,
    optimal_threshold: Diagnoser,
    test_split: FeatureTable,
    wpt_entropy_features: FeatureTable,
    run: dg.ResourceParam[ActiveRun],
    reader: dg.ResourceParam[DatasetReader],
) -> Decision:
    """One HTML page: how many bad units would ship, and whether the champion should give way."""
    training = run.training
    with stage(reader.progress, "Evaluating"):
        evaluation = evaluate(optimal_threshold, test_split)
        test = test_split.surveyed
        decision, champion = _challenge(reader, optimal_threshold, test)
        page = render_report(
            evaluation,
            wpt_entropy_features,
            title=reader.dataset.name,
            simulated=reader.dataset.setup.simulated,
            champion=champion,
            decision=str(decision),
        )
    with write_atomically(training.report) as draft:
        draft.write_text(page, encoding="utf-8")
    metrics, headline = evaluation.metrics(), evaluation.headline()
    training.update_facts(metrics=metrics, headline=headline)
    run.mlflow_run.log(metrics=metrics)
    run.mlflow_run.log_file(training.report)

    figures = key_figures(evaluation)
    context.add_output_metadata(
        {
            "answer": " ".join(headline),
            "decision": str(decision),
            "report": dg.MetadataValue.path(training.report),
            "mlflow_run": dg.MetadataValue.url(run.mlflow_run.url),
            **{name: value for name, value in metrics.items() if name in _HEADLINE_METRICS},
            "per_fault": table(evaluation.per_fault().round(3).reset_index(names="label")),
            **{name: dg.MetadataValue.md(chart.markdown()) for name, chart in figures.items()},
        }
    )
    return decision


def _challenge(
    reader: DatasetReader, challenger: Diagnoser, test: pd.DataFrame
) -> tuple[Decision, Evaluation | None]:
    """The decision, and the champion's scores if the whole test set is new to it."""
    registry = Registry(reader.store.home, reader.store.name)
    if not (version := registry.champion()):
        return Decision(True, "It is the first model of this data set."), None
    against = number(version)
    if registry.overruled(version, challenger.model_id):
        return Decision(False, "The champion was chosen by hand over this model.", against), None
    try:
        champion = registry.load(version)
    except ForeignModelError as error:
        return Decision(False, f"The champion cannot be compared: {error}", against), None
    except ModelError as error:
        return Decision(True, f"The champion is unusable: {error}", against), None

    def judge(model: Diagnoser, recordings: pd.DataFrame) -> Evaluation:
        return evaluate(model, reader.features(recordings, model))

    decision = Decision(*contest(challenger, champion, test, judge), against)
    comparable = len(test) and not champion.has_seen(test).any()
    return decision, judge(champion, test) if comparable else None
