"""The champion's verdicts on the unlabelled recordings."""

from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from sfd_core.errors import DatasetError
from sfd_core.storage.files import write_atomically
from sfd_pipeline.assets.champion import champion
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import counts, table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.orchestration.versions import CODE_VERSION, judged_by
from sfd_pipeline.store.entry import Entry, findings_text, levels_text
from sfd_pipeline.store.fingerprints import unlabelled_fingerprint
from sfd_pipeline.store.record import Record
from sfd_pipeline.store.verdicts import on_record, verdicts
from sfd_pipeline.tracking.limits import publish_limits
from sfd_pipeline.tracking.lookup import champions
from sfd_pipeline.tracking.runs import TrackedRun

_SHOWN = ["file", "verdict", "faults", "severity", "findings", "reason", "levels"]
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


@dg.asset(group_name="operation", code_version=CODE_VERSION, deps=[champion], kinds={"sqlite"})
@plain_failures()
def diagnoses(
    run: dg.ResourceParam[ActiveRun], reader: dg.ResourceParam[DatasetReader]
) -> dg.MaterializeResult[None]:
    """The champion's verdict on every unlabelled recording, those that do not pass first."""
    store, registry = run.store, run.registry
    source, version = champions(store.home).get(store.name), registry.champion()
    registry.mark_champion()  # the alias may have been moved in MLflow
    limits = reader.dataset.setup.limits
    judge = judged_by(source, str(limits))
    metadata: dict[str, Any] = {"verdicts": "none: there is no champion"}
    if version:
        try:
            model = registry.load(version).with_limits(limits, reader.dataset.setup.drivetrain)
        except DatasetError as error:
            hint = "If a newer model has not become champion, `sfd models` says why"
            raise DatasetError(f"The champion cannot judge: {error}. {hint}") from None
        recordings = reader.unlabelled()
        publish_limits(store.home, store.name, limits)
        record = Record(store.path)
        known = on_record(recordings, (entry for _, entry in record.of_dataset(model.model_id)))
        # What is on record may be from a version of sfd that judged otherwise, or other limits.
        again = judge != store.state().get("diagnosed_by")
        waiting = recordings.loc[[again or entry is None for entry in known]]
        judged = verdicts(model, reader.features(waiting, model)) if len(waiting) else []
        entries = {entry.file: entry for entry in known if entry}
        new = [each for each in judged if not each.repeats(entries.get(each.file))]
        record.add(new)
        current = _frame([*(entries | {each.file: each for each in new}).values()])
        page = _write_page(current, store.path / "verdicts.html")
        metadata = {"verdicts": counts(current["verdict"]), "files": table(current[_SHOWN])}
        if tracked := TrackedRun.find(store.home, version.run_id):
            tracked.log_file(page)
            metadata["all_files"] = dg.MetadataValue.url(tracked.artifact_url(page.name))
        metadata |= {
            "model_id": model.model_id,
            "new": len(new),
            "dagster/row_count": len(current),
            "all_files_page": dg.MetadataValue.path(page),
            "path": dg.MetadataValue.path(record.path),
        }
    store.update_state(diagnosed=unlabelled_fingerprint(reader.survey), diagnosed_by=judge)
    return dg.MaterializeResult(metadata=metadata)


def _frame(entries: list[Entry]) -> pd.DataFrame:
    """Those that do not pass come first."""
    rows = [
        vars(entry)
        | {
            "findings": findings_text(entry.findings),
            "levels": levels_text(entry.levels),
            "time": f"{entry.time:%Y-%m-%d %H:%M} UTC",
        }
        for entry in sorted(entries, key=lambda each: (each.verdict == "pass", each.file))
    ]
    return pd.DataFrame(rows, columns=[*_SHOWN, "unit", "model_id", "time"]).astype(
        {"severity": float}
    )


def _write_page(rows: pd.DataFrame, path: Path) -> Path:
    with write_atomically(path) as draft:
        html = rows.to_html(index=False, border=0, escape=True, na_rep="")
        draft.write_text(_PAGE.format(count=len(rows), table=html), encoding="utf-8")
    return path
