"""What the data set needs now: nothing, new verdicts, or a new model."""

import os
import time

import dagster as dg
from filelock import Timeout

from sfd_core.data.cache import cache_key
from sfd_pipeline.automation.content import Content
from sfd_pipeline.orchestration.history import DATASET_TAG, close_dead_run, runs_of
from sfd_pipeline.orchestration.versions import judged_by
from sfd_pipeline.store.home import DatasetStore
from sfd_pipeline.tracking.lookup import champions

TASK_TAG, CONTENT_TAG = "sfd/task", "sfd/content"
SETTLE_SECONDS = float(os.environ.get("SFD_SETTLE_SECONDS", 15))
_JUDGING = [dg.AssetKey("diagnoses"), dg.AssetKey("trend")]
_LAUNCH_SECONDS = 180  # how long a run may take from its start to taking the data set's lock


def next_run(
    instance: dg.DagsterInstance, store: DatasetStore, content: Content, attempts: int
) -> dg.RunRequest | dg.SkipReason:
    """The run that `content` calls for, unless the last `attempts` runs all failed on it."""
    if _busy(instance, store):
        return dg.SkipReason("A run on this data set is under way.")
    state, champion = store.state(), champions(store.home).get(store.name)
    answers: list[dg.RunRequest | dg.SkipReason] = []
    if awaited := [file for file, faults in content.half_written.items() if faults]:
        answers.append(dg.SkipReason(f"Waiting for {', '.join(awaited[:5])} to be whole."))
    elif (content.training, content.problems) != (state.get("trained"), state.get("checked")):
        wanted = f"{content.training}-{content.problems}"
        answers.append(_request(instance, store, "retrain", wanted, attempts))
    # The champion goes on judging while a training is held up.
    new_files = champion and state.get("diagnosed") not in content.unlabelled
    if new_files or judged_by(champion, content.limits) != state.get("diagnosed_by"):
        wanted = cache_key(content.unlabelled[0], champion, content.limits)[:16]
        answers.append(_request(instance, store, "diagnose", wanted, attempts))
    answers.append(dg.SkipReason("Nothing has changed since the last run."))
    return next((answer for answer in answers if isinstance(answer, dg.RunRequest)), answers[0])


def _request(
    instance: dg.DagsterInstance, store: DatasetStore, task: str, content: str, attempts: int
) -> dg.RunRequest | dg.SkipReason:
    ended = (dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED)
    failed = [
        each
        for each in runs_of(instance, store, attempts, {TASK_TAG: task})
        if each.dagster_run.tags.get(CONTENT_TAG) == content and each.dagster_run.status in ended
    ]
    failure = store.state().get("failure", "")
    if len(failed) == attempts:
        return dg.SkipReason(
            f"GAVE UP after {attempts} failed runs; it tries again once the data set changes. "
            f"{failure}"
        )
    if failed and time.time() < (failed[0].end_time or 0) + 2 * SETTLE_SECONDS * len(failed):
        return dg.SkipReason(f"Waiting to try again. {failure}")
    return dg.RunRequest(
        tags={DATASET_TAG: store.name, TASK_TAG: task, CONTENT_TAG: content},
        asset_selection=None if task == "retrain" else _JUDGING,
    )


def _busy(instance: dg.DagsterInstance, store: DatasetStore) -> bool:
    """Whether a run is at work or on its way. Those that have died are marked as failed."""
    try:
        turn = store.acquire_lock(timeout=0)
    except Timeout:
        return True
    with turn:
        close_dead_run(instance, store)
        for record in runs_of(instance, store, 5):
            if not (run := record.dagster_run).is_finished:
                age = time.time() - record.update_timestamp.timestamp()
                if run.status == dg.DagsterRunStatus.QUEUED or age < _LAUNCH_SECONDS:
                    return True
                instance.report_run_failed(run, "The run's process ended before the run began.")
    return False
