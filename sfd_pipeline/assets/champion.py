"""Registering the model, and carrying out the decision about the champion."""

from typing import Any

import dagster as dg

from sfd_core.diagnoser import Diagnoser
from sfd_pipeline.assets.decision import note_as_judged
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.resources import ProgressResource, stage
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.store.options import describe
from sfd_pipeline.tracking.links import mlflow_link
from sfd_pipeline.tracking.promotion import Decision
from sfd_pipeline.tracking.registry import decision_on, number


@dg.asset(group_name="operation", code_version=CODE_VERSION, kinds={"mlflow"})
@plain_failures()
def champion(
    optimal_threshold: Diagnoser,
    evaluation_report: Decision,
    run: dg.ResourceParam[ActiveRun],
    progress: ProgressResource,
) -> dg.MaterializeResult[None]:
    """The model in use. Registers the new one, and promotes it if the evaluation said so."""
    training, tracked, registry = run.training, run.mlflow_run, run.registry
    with stage(progress, "Registering"):
        version = registry.register(training, tracked, optimal_threshold)
        decision = registry.carry_out(evaluation_report, version)
    tracked.log(tags={"decision": str(decision), "version": str(version.version)})
    training.update_facts(
        version=number(version), promoted=decision.promote, decision=str(decision)
    )
    current = registry.champion()
    options = registry.options(current)
    if not decision_on(version):  # as it was before this run
        tracked.rename(f"v{version.version} {training.options['preset']}")
        note_as_judged(training, options)
    registry.mark_champion()

    model_id = current.tags.get("model_id", "") if current else "none"
    metadata: dict[str, Any] = {
        "model": f"models:/{registry.name}/{current.version}" if current else "no champion",
        "model_id": model_id,
        "options": describe(options),
        "newest_version": number(version),
        "promoted": decision.promote,
        "decision": str(decision),
        "all_versions": dg.MetadataValue.url(
            mlflow_link(run.store.home, f"models/{registry.name}")
        ),
    }
    return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(model_id))
