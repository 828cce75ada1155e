"""The home's Dagster instance, and running a job on it from the command line."""

import io
import shutil
from collections.abc import Mapping
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import dagster as dg

from sfd_core.storage.files import write_atomically
from sfd_pipeline.orchestration.failures import traces_restored
from sfd_pipeline.store.home import Home


def open_instance(home: Home) -> dg.DagsterInstance:
    folder = home.path / "dagster"
    unfinished = folder / "unfinished"
    with home.lock("dagster"):
        if not (folder / "dagster.yaml").exists():
            with write_atomically(folder / "dagster.yaml") as draft:
                shutil.copyfile(Path(__file__).with_name("dagster.yaml"), draft)
        # Dagster cannot open databases whose creation was cut short; they hold nothing yet.
        if unfinished.exists():
            for databases in ("history", "schedules"):
                shutil.rmtree(folder / databases, ignore_errors=True)
        if not (folder / "history").exists():
            unfinished.touch()
        instance = dg.DagsterInstance.from_config(str(folder))
        unfinished.unlink(missing_ok=True)
    return instance


def execute(
    home: Home, job: dg.JobDefinition, run_config: Mapping[str, Any]
) -> dg.ExecuteInProcessResult:
    """Run `job` in this process. Its log goes to the instance only; its error is raised."""
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    # On a full disk, Dagster also complains straight to standard error.
    with open_instance(home) as instance, traces_restored(), redirect_stderr(io.StringIO()):
        try:
            return job.execute_in_process({**quiet, **run_config}, instance)
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
