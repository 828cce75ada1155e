"""Scoring the new model on the test set, alone and against the champion."""

from dataclasses import replace

import dagster as dg
import pandas as pd

from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ModelError
from sfd_core.evaluation.evaluate import Evaluation, evaluate
from sfd_core.evaluation.reports.figures import key_figures
from sfd_core.evaluation.reports.report import render_report
from sfd_core.features.table import FeatureTable
from sfd_core.storage.files import write_atomically
from sfd_pipeline.assets.decision import decide
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import rounded, sentences, table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.orchestration.resources import stage
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.tracking.promotion import Decision, Judge
from sfd_pipeline.tracking.quality import out_of_fold, quality_warning
from sfd_pipeline.tracking.registry import Registry

_HEADLINE_METRICS = (
    *("escape_rate", "false_reject_rate", "exact_match"),
    *("f_measure", "single/f_measure", "simultaneous/f_measure"),
    *("out_of_fold/escape_rate", "out_of_fold/false_reject_rate"),
)


@dg.asset(group_name="model", code_version=CODE_VERSION, kinds={"mlflow"})
@plain_failures()
def evaluation_report(
    context: dg.AssetExecutionContext,
    optimal_threshold: Diagnoser,
    test_split: FeatureTable,
    wpt_entropy_features: FeatureTable,
    run: dg.ResourceParam[ActiveRun],
    reader: dg.ResourceParam[DatasetReader],
) -> Decision:
    """One HTML page: how many bad units would ship, and whether the champion should give way."""
    model, features = optimal_threshold, wpt_entropy_features
    training, tracked, registry = run.training, run.mlflow_run, run.registry

    def judge(each: Diagnoser, recordings: pd.DataFrame) -> Evaluation:
        return evaluate(each, reader.features(recordings, each))

    def contestant(each: Diagnoser, recordings: pd.DataFrame) -> Evaluation:
        """Fixed limits are the user's rule, so a change to them must not decide the contest."""
        return judge(each.with_limits(None), recordings)

    with stage(reader.progress, "Evaluating"):
        evaluation = evaluate(model, test_split)
        # Without a test set: a model that fails even on its own recordings is useless too.
        # Recordings that could not even be analysed count in the report, but are not its fault.
        judged = test_split if len(test_split) else features
        if judged is test_split and judged.rejected.empty:
            warning = quality_warning(evaluation)
        else:
            analysed = replace(judged, rejected=judged.rejected[:0])
            warning = quality_warning(evaluate(model, analysed))
        decision = decide(registry, training, model, warning, features.surveyed, contestant)
        page = render_report(
            evaluation,
            features,
            title=reader.dataset.name,
            simulated=training.facts()["data"] == "simulated",
            champion=_champions_scores(registry, decision, test_split.surveyed, judge),
            decision=str(decision),
            warning=warning,
            folder=training.store.folder,
            model_file=training.path / "optimal_threshold.sfd",
        )
    with write_atomically(training.report) as draft:
        draft.write_text(page, encoding="utf-8")
    metrics, headline = evaluation.metrics() | out_of_fold(model), evaluation.headline()
    training.update_facts(metrics=metrics, headline=headline, warning=warning)
    tracked.log(metrics=metrics)
    tracked.log_file(training.report)

    figures = key_figures(evaluation)
    context.add_output_metadata(
        {
            "report": dg.MetadataValue.url(tracked.artifact_url(training.report.name)),
            "answer": sentences(*filter(None, [warning, *headline])),
            "decision": sentences(str(decision)),
            "report_file": dg.MetadataValue.path(training.report),
            "mlflow_run": dg.MetadataValue.url(tracked.url),
            **rounded({name: metrics[name] for name in _HEADLINE_METRICS if name in metrics}),
            "per_fault": table(evaluation.per_fault().reset_index(names="label")),
            **{name: dg.MetadataValue.md(chart.markdown()) for name, chart in figures.items()},
        }
    )
    return decision


def _champions_scores(
    registry: Registry, decision: Decision, test: pd.DataFrame, judge: Judge
) -> Evaluation | None:
    """Of the champion that the decision was about, if the whole test set is new to it."""
    if decision.against is None or test.empty:
        return None
    try:
        champion = registry.load(registry.version(decision.against))
    except ModelError:
        return None
    return None if champion.has_seen(test).any() else judge(champion, test)
