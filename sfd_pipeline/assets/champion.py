"""Registering the model, and the champion's verdicts on unlabelled recordings."""

import dagster as dg

from sfd_core.diagnoser import Diagnoser
from sfd_pipeline.assets.versions import CODE_VERSION
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.metadata import counts, table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.orchestration.resources import stage
from sfd_pipeline.store.fingerprints import unlabelled_fingerprint
from sfd_pipeline.store.verdicts import (
    extend_record,
    read_record,
    record_path,
    undiagnosed,
    verdicts,
)
from sfd_pipeline.tracking.promotion import Decision
from sfd_pipeline.tracking.registry import Registry, number


@dg.asset(group_name="operation", code_version=CODE_VERSION, kinds={"mlflow"})
def champion(
    context: dg.AssetExecutionContext,
    optimal_threshold: Diagnoser,
    evaluation_report: Decision,
    run: dg.ResourceParam[ActiveRun],
    reader: dg.ResourceParam[DatasetReader],
) -> None:
    """Registers the model in MLflow, and makes it the champion if the evaluation said so."""
    training, registry = run.training, Registry(run.store.home, run.store.name)
    with stage(reader.progress, "Registering"):
        version = registry.register(run.mlflow_run, optimal_threshold, run.store.folder)
        decision = registry.carry_out(evaluation_report, version)
    run.mlflow_run.log(tags={"decision": str(decision), "version": str(version.version)})
    training.update_facts(
        version=number(version), promoted=decision.promote, decision=str(decision)
    )
    facts = training.facts()
    run.store.update_state(options=facts["options"], trained=facts["content"])
    context.add_output_metadata(
        {
            "model": f"models:/{registry.name}/{version.version}",
            "promoted": decision.promote,
            "decision": str(decision),
        }
    )


@dg.asset(group_name="operation", code_version=CODE_VERSION, deps=[champion], kinds={"parquet"})
def diagnoses(
    context: dg.AssetExecutionContext,
    run: dg.ResourceParam[ActiveRun],
    reader: dg.ResourceParam[DatasetReader],
) -> None:
    """Each champion's verdict on each unlabelled recording, with file hash, model id and time."""
    store, model = run.store, Registry(run.store.home, run.store.name).load_champion()
    recordings, record = reader.survey, read_record(store)
    waiting = undiagnosed(recordings[recordings["faults"] == ""], record, model.model_id)
    metadata = {"model_id": model.model_id, "new": len(waiting)}
    if len(waiting):
        rows = verdicts(model, reader.features(waiting, model))
        extend_record(store, record, rows)
        metadata |= {
            "verdicts": counts(rows["verdict"]),
            "not_passed": table(rows[rows["verdict"] != "pass"][["file", "verdict", "reason"]]),
            "path": dg.MetadataValue.path(record_path(store)),
        }
    store.update_state(diagnosed=unlabelled_fingerprint(recordings))
    context.add_output_metadata({"dagster/row_count": len(record) + len(waiting), **metadata})
