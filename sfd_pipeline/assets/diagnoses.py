"""The champion's verdicts on the unlabelled recordings."""

from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from sfd_core.storage.files import write_atomically
from sfd_pipeline.assets.champion import champion
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import counts, table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.store import verdicts
from sfd_pipeline.store.fingerprints import unlabelled_fingerprint
from sfd_pipeline.tracking.lookup import champions
from sfd_pipeline.tracking.runs import TrackedRun

_SHOWN = ["file", "verdict", "faults", "reason"]
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Verdicts</title>
<style>
body {{ font: 14px system-ui, sans-serif; background: white; color: black }}
td, th {{ padding: 2px 12px 2px 0; text-align: left; vertical-align: top }}
</style>
<h1>The verdicts on {count:,} unlabelled recordings</h1>
{table}
</html>
"""


@dg.asset(group_name="operation", code_version=CODE_VERSION, deps=[champion], kinds={"parquet"})
@plain_failures()
def diagnoses(
    run: dg.ResourceParam[ActiveRun], reader: dg.ResourceParam[DatasetReader]
) -> dg.MaterializeResult[None]:
    """The champion's verdict on every unlabelled recording, those that do not pass first."""
    store, registry = run.store, run.registry
    source, version = champions(store.home).get(store.name), registry.champion()
    registry.mark_champion()  # the alias may have been moved in MLflow
    metadata: dict[str, Any] = {"verdicts": "none: there is no champion"}
    if version:
        model, recordings = registry.load(version), reader.unlabelled()
        record = verdicts.read_record(store)
        waiting = verdicts.undiagnosed(recordings, record, model.model_id)
        if len(waiting):
            rows = verdicts.verdicts(model, reader.features(waiting, model))
            record = verdicts.extend_record(store, record, rows)
        current = verdicts.current_verdicts(recordings, record, model.model_id)
        page = _write_page(current, store.path / "verdicts.html")
        metadata = {"verdicts": counts(current["verdict"]), "files": table(current[_SHOWN])}
        if tracked := TrackedRun.find(store.home, version.run_id):
            tracked.log_file(page)
            metadata["all_files"] = dg.MetadataValue.url(tracked.artifact_url(page.name))
        metadata |= {
            "model_id": model.model_id,
            "new": len(waiting),
            "dagster/row_count": len(current),
            "all_files_page": dg.MetadataValue.path(page),
            "path": dg.MetadataValue.path(verdicts.record_path(store)),
        }
    store.update_state(diagnosed=unlabelled_fingerprint(reader.survey), diagnosed_by=source)
    return dg.MaterializeResult(metadata=metadata)


def _write_page(current: pd.DataFrame, path: Path) -> Path:
    times = pd.to_datetime(current["time"], utc=True).dt.strftime("%Y-%m-%d %H:%M UTC")
    rows = current[[*_SHOWN, "unit", "model_id"]].assign(time=times)
    with write_atomically(path) as draft:
        html = rows.to_html(index=False, border=0, escape=True)
        draft.write_text(_PAGE.format(count=len(rows), table=html), encoding="utf-8")
    return path
