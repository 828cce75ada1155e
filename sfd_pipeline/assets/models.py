"""Training the classifiers and setting their thresholds."""

import dagster as dg

from sfd_core.diagnoser import Diagnoser
from sfd_core.features.table import FeatureTable
from sfd_core.training import fit_models, tune_thresholds
from sfd_pipeline.assets.metadata import table
from sfd_pipeline.session import Session
from sfd_pipeline.tracking.runs import metric_names


@dg.asset(group_name="model", kinds={"scikitlearn"})
def pairwise_sbelm_models(
    context: dg.AssetExecutionContext, train_split: FeatureTable, session: dg.ResourceParam[Session]
) -> Diagnoser:
    """The sparse Bayesian classifiers, one for each pair of classes, before any tuning."""
    with session.stage("Training"):
        diagnoser = fit_models(train_split, session.training.settings)
    sparsity = diagnoser.sparsity
    kept = dict(zip(sparsity["model"], sparsity["nodes_kept"], strict=True))
    mean = {"mean_nodes_kept": float(sparsity["nodes_kept"].mean())}
    session.training.run.log(metrics=mean | metric_names("nodes_kept", kept))
    context.add_output_metadata(
        {**mean, "sparsity": table(sparsity), "notes": " ".join(diagnoser.notes)}
    )
    return diagnoser


@dg.asset(group_name="model")
def optimal_threshold(
    context: dg.AssetExecutionContext,
    pairwise_sbelm_models: Diagnoser,
    val_split: FeatureTable,
    session: dg.ResourceParam[Session],
) -> Diagnoser:
    """The finished model: the classifiers with thresholds that never saw the test set."""
    diagnoser = tune_thresholds(pairwise_sbelm_models, val_split)
    curves = {
        str(fault): list(zip((100 * curve["threshold"]).round(), curve["f_measure"], strict=True))
        for fault, curve in diagnoser.threshold_curve.groupby("fault")
    }
    session.training.run.log(
        metrics=metric_names("threshold", diagnoser.thresholds),
        curves=metric_names("threshold_curve", curves),
        tags={"model_id": diagnoser.model_id},
    )
    context.add_output_metadata(
        {"model_id": diagnoser.model_id, "thresholds": dg.MetadataValue.json(diagnoser.thresholds)}
    )
    return diagnoser
