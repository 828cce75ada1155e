"""Each unit's severity and findings over time."""

from typing import Any

import dagster as dg
import pandas as pd

from sfd_core.storage.files import write_atomically
from sfd_pipeline.assets.diagnoses import diagnoses
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.store.record import Record
from sfd_pipeline.store.verdicts import verdicts
from sfd_pipeline.tracking.runs import TrackedRun
from sfd_pipeline.trends import dated, overview, trend_page, unit_trends


@dg.asset(group_name="operation", code_version=CODE_VERSION, deps=[diagnoses])
@plain_failures()
def trend(
    run: dg.ResourceParam[ActiveRun], reader: dg.ResourceParam[DatasetReader]
) -> dg.MaterializeResult[None]:
    """Each unit's severity and findings over time, as today's champion judges them."""
    store, version = run.store, run.registry.champion()
    if not version:
        return dg.MaterializeResult(metadata={"units": "none: there is no champion"})
    model = run.registry.load(version).with_limits(reader.dataset.setup.limits)
    rows = dated(reader.survey)
    judged = verdicts(model, reader.features(rows, model)) if len(rows) else []
    # One recording is no trend, and a line has thousands of such units.
    if not (found := unit_trends(judged, Record(store.path), fewest=2)):
        return dg.MaterializeResult(metadata={"units": "none has two recordings with a time"})
    with write_atomically(page := store.path / "trend.html") as draft:
        draft.write_text(trend_page(found, model, store.folder.name), encoding="utf-8")
    metadata: dict[str, Any] = {
        "units": table(pd.DataFrame(overview(found))),
        "rising": sum(each.rise_began is not None for each in found),
        "model_id": model.model_id,
        "plots_file": dg.MetadataValue.path(page),
    }
    if tracked := TrackedRun.find(store.home, version.run_id):
        tracked.log_file(page)
        metadata["plots"] = dg.MetadataValue.url(tracked.artifact_url(page.name))
    return dg.MaterializeResult(metadata=metadata)
