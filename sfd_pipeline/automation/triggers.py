"""The sensor and the nightly schedule."""

import json
import math
import os
import time
from dataclasses import asdict
from pathlib import Path

import dagster as dg

from sfd_pipeline.automation.content import Content, listing
from sfd_pipeline.automation.watch import SETTLE_SECONDS, next_run
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.store.home import Home

SCHEDULE = os.environ.get("SFD_SCHEDULE", "0 2 * * *")
ATTEMPTS = 3
LONGEST_WAIT_SECONDS = 600
"""A busy line's folder is never at rest, and must be looked at all the same."""

retrain = dg.define_asset_job("retrain", description="The whole graph, from files to verdicts.")


@dg.sensor(
    job=retrain,
    default_status=dg.DefaultSensorStatus.RUNNING,
    minimum_interval_seconds=math.ceil(SETTLE_SECONDS / 3),
)
def dataset_changed(
    context: dg.SensorEvaluationContext, bench: BenchResource
) -> dg.RunRequest | dg.SkipReason:
    """Retrains once the folder's content has changed and its files have come to rest."""
    folder = Path(bench.dataset)
    if not folder.is_dir():
        return dg.SkipReason(f"{folder} cannot be reached.")
    # The cursor holds the last listing, when it last changed (`since`), and when it began to
    # change (`restless`); or, once the folder has been read, the listing and its fingerprints.
    seen, files, now = json.loads(context.cursor or "{}"), listing(folder), time.time()
    if seen.get("files") != files:
        seen = {"files": files, "since": now, "restless": seen.get("restless", now)}
        context.update_cursor(json.dumps(seen))
    if "content" in seen:
        content = Content(**seen["content"])
    elif now < min(seen["since"] + SETTLE_SECONDS, seen["restless"] + LONGEST_WAIT_SECONDS):
        return dg.SkipReason("Waiting for the files to come to rest.")
    else:
        content = Content.of(folder, Home.resolve(bench.home).cache)
        if not content.half_written:  # otherwise the next tick reads the folder again
            context.update_cursor(json.dumps({"files": files, "content": asdict(content)}))
        elif not any(content.half_written.values()):  # only unlabelled files, so the wait is over
            context.update_cursor(json.dumps(seen | {"restless": now}))
    return next_run(context.instance, bench.store, content, ATTEMPTS)


@dg.schedule(job=retrain, cron_schedule=SCHEDULE, default_status=dg.DefaultScheduleStatus.RUNNING)
def nightly(
    context: dg.ScheduleEvaluationContext, bench: BenchResource
) -> dg.RunRequest | dg.SkipReason:
    """Does the sensor's job once a night, and gives a run that it gave up on one more try."""
    store = bench.store
    if not store.folder.is_dir():
        return dg.SkipReason(f"{store.folder} cannot be reached.")
    before = listing(store.folder)
    time.sleep(min(SETTLE_SECONDS, 30))  # a schedule has no cursor, and a minute to answer
    if listing(store.folder) != before:
        return dg.SkipReason("Files are still being written.")
    content = Content.of(store.folder, store.home.cache)
    return next_run(context.instance, store, content, ATTEMPTS + 1)
