"""Training the classifiers and setting their thresholds."""

import dagster as dg

from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation import workings
from sfd_core.evaluation.export import write_csv
from sfd_core.features.table import FeatureTable
from sfd_core.training import fit_models, tune_thresholds
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import rounded, sentences, table
from sfd_pipeline.orchestration.resources import ProgressResource, stage
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.tracking.runs import metric_names


@dg.asset(group_name="model", code_version=CODE_VERSION, kinds={"scikitlearn"})
@plain_failures()
def pairwise_sbelm_models(
    context: dg.AssetExecutionContext,
    train_split: FeatureTable,
    run: dg.ResourceParam[ActiveRun],
    progress: ProgressResource,
) -> Diagnoser:
    """The sparse Bayesian classifiers, one for each pair of classes, before any tuning."""
    with stage(progress, "Training"):
        diagnoser = fit_models(train_split, run.training.settings)
    sparsity = workings.sparsity(diagnoser)
    mean = {"mean_nodes_kept": float(sparsity["nodes_kept"].mean())} if len(sparsity) else {}
    tracked, file = run.mlflow_run, run.training.path / "sparsity.csv"
    tracked.log(metrics=mean)
    write_csv(sparsity, file)  # as metrics, its many rows would bury the scores
    tracked.log_file(file)
    context.add_output_metadata(
        {**rounded(mean), "sparsity": table(sparsity), "notes": sentences(*diagnoser.notes)}
    )
    return diagnoser


@dg.asset(group_name="model", code_version=CODE_VERSION)
@plain_failures()
def optimal_threshold(
    context: dg.AssetExecutionContext,
    pairwise_sbelm_models: Diagnoser,
    val_split: FeatureTable,
    run: dg.ResourceParam[ActiveRun],
) -> dg.MaterializeResult[Diagnoser]:
    """The finished model: the classifiers with thresholds that never saw the test set."""
    diagnoser = tune_thresholds(pairwise_sbelm_models, val_split)
    curves = {
        str(fault): list(zip((100 * curve["threshold"]).round(), curve["f_measure"], strict=True))
        for fault, curve in workings.threshold_curve(diagnoser).groupby("fault")
    }
    run.mlflow_run.log(
        metrics=metric_names("threshold", diagnoser.thresholds),
        curves=metric_names("threshold_curve", curves),
        tags={"model_id": diagnoser.model_id},
    )
    context.add_output_metadata(
        {
            "model_id": diagnoser.model_id,
            "thresholds": dg.MetadataValue.json(rounded(diagnoser.thresholds)),
        }
    )
    return dg.MaterializeResult(value=diagnoser, data_version=dg.DataVersion(diagnoser.model_id))
