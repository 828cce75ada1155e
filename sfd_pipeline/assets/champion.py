"""Registering the model, and the champion's verdicts on unlabelled recordings."""

import dagster as dg

from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import SfdError
from sfd_pipeline.assets.metadata import counts, table
from sfd_pipeline.automation.content import unlabelled_content
from sfd_pipeline.diagnoses import extend_record, read_record, record_path, undiagnosed, verdicts
from sfd_pipeline.promotion import Decision
from sfd_pipeline.session import Session
from sfd_pipeline.tracking.registry import number


@dg.asset(group_name="operation", kinds={"mlflow"})
def champion(
    context: dg.AssetExecutionContext,
    optimal_threshold: Diagnoser,
    evaluation_report: Decision,
    session: dg.ResourceParam[Session],
) -> None:
    """Registers the model in MLflow, and makes it the champion if the evaluation said so."""
    training, registry = session.training, session.registry
    with session.stage("Registering"):
        version = registry.register(training.run, optimal_threshold, session.store.folder)
        decision = registry.carry_out(evaluation_report, version)
    training.run.log(tags={"decision": str(decision), "version": str(version.version)})
    training.remember(version=number(version), promoted=decision.promote, decision=str(decision))
    facts = training.facts()
    session.store.remember(options=facts["options"], trained=facts["content"])
    context.add_output_metadata(
        {
            "model": f"models:/{registry.name}/{version.version}",
            "promoted": decision.promote,
            "decision": str(decision),
        }
    )


@dg.asset(group_name="operation", deps=[champion], kinds={"parquet"})
def diagnoses(context: dg.AssetExecutionContext, session: dg.ResourceParam[Session]) -> None:
    """Each champion's verdict on each unlabelled recording, with file hash, model id and time."""
    store, model = session.store, session.champion()
    if not model:
        raise SfdError("There is no champion yet to diagnose with. Materialize all assets first.")
    recordings, record = session.survey, read_record(store)
    waiting = undiagnosed(recordings[recordings["faults"] == ""], record, model.model_id)
    metadata = {"model_id": model.model_id, "new": len(waiting)}
    if len(waiting):
        rows = verdicts(model, session.features(waiting, model))
        extend_record(store, record, rows)
        metadata |= {
            "verdicts": counts(rows["verdict"]),
            "not_passed": table(rows[rows["verdict"] != "pass"][["file", "verdict", "reason"]]),
            "path": dg.MetadataValue.path(record_path(store)),
        }
    store.remember(diagnosed=unlabelled_content(recordings))
    context.add_output_metadata({"dagster/row_count": len(record) + len(waiting), **metadata})
