"""A data set's runs in Dagster: why one failed, closing one that died, forgetting old ones."""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import dagster as dg

from sfd_pipeline.store.home import DatasetStore
from sfd_pipeline.tracking.runs import fail_unfinished

DATASET_TAG = "sfd/dataset"
KEPT_RUNS = 200
_DIED = "The run was cut short, as by a kill or a full disk."


def runs_of(
    instance: dg.DagsterInstance, store: DatasetStore, limit: int, tags: Mapping[str, str] = {}
) -> list[dg.RunRecord]:
    """The data set's runs with these tags, newest first."""
    wanted = dg.RunsFilter(tags={DATASET_TAG: store.name, **tags})
    return list(instance.get_run_records(wanted, limit))


@contextmanager
def event_log_open(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Dagster connects anew for each event, and SQLite checkpoints when the last connection closes.

    An idle connection spares a run some two hundred of those.
    """
    with ExitStack() as connections:
        for name in (run_id, "index"):
            if (path := Path(instance.root_directory, "history", "runs", f"{name}.db")).exists():
                database = connections.enter_context(closing(sqlite3.connect(path, timeout=60)))
                database.execute("PRAGMA schema_version").fetchall()
        yield


def failure_of(instance: dg.DagsterInstance, run_id: str) -> tuple[str, str]:
    """The first step that failed, and the cause; both are empty if none did."""
    for entry in instance.all_logs(run_id, dg.DagsterEventType.STEP_FAILURE):
        error = entry.get_dagster_event().step_failure_data.error
        while error and error.cause and (error.cls_name or "").startswith("Dagster"):
            error = error.cause
        # Dagster puts the exception's class before its message.
        cause = error.message.partition(": ")[2].strip() if error else ""
        return entry.step_key or "", cause[:2000] or "failed"
    return "", ""


def close_dead_run(instance: dg.DagsterInstance, store: DatasetStore) -> None:
    """Call with the data set's lock held: a run that is still noted as running has then died."""
    if not (run_id := store.state().get("running")):
        return
    if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
        instance.report_run_failed(run, _DIED)
    fail_unfinished(store.home, store.name, run_id, _DIED)
    for draft in store.path.rglob(".*.draft"):
        draft.unlink()
    store.update_state(running=None, failure=_DIED)


def prune_runs(instance: dg.DagsterInstance, store: DatasetStore) -> None:
    ids = instance.get_run_ids(dg.RunsFilter(tags={DATASET_TAG: store.name}))
    for run_id in ids[KEPT_RUNS:]:
        instance.delete_run(run_id)
        # Dagster leaves the run's emptied database and its captured output behind.
        root = Path(instance.root_directory)
        shutil.rmtree(root / "storage" / run_id, ignore_errors=True)
        for file in root.glob(f"history/runs/{run_id}.db*"):
            file.unlink()
