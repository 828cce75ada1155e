"""The assets, their checks and their resources, for one data set."""

import dagster as dg

from sfd_core.data.cache import Progress
from sfd_pipeline.assets import champion, checks, data, diagnoses, models, report, trend
from sfd_pipeline.automation.triggers import dataset_changed, nightly, retrain
from sfd_pipeline.orchestration.active_run import active_run
from sfd_pipeline.orchestration.io_manager import io_manager
from sfd_pipeline.orchestration.reader import dataset_reader
from sfd_pipeline.orchestration.resources import BenchResource


def build_definitions(bench: BenchResource, progress: Progress | None = None) -> dg.Definitions:
    return dg.Definitions(
        assets=dg.load_assets_from_modules([data, models, report, champion, diagnoses, trend]),
        asset_checks=dg.load_asset_checks_from_modules([checks]),
        jobs=[retrain],
        sensors=[dataset_changed],
        schedules=[nightly],
        resources={
            "bench": bench,
            "progress": dg.ResourceDefinition.hardcoded_resource(progress, "Progress bars."),
            "run": active_run,
            "reader": dataset_reader,
            "io_manager": io_manager,
        },
        # A process for each step would spend longer on imports than the steps take.
        executor=dg.in_process_executor,
    )
