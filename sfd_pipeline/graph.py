"""The assets, their checks and their resources, for one data set."""

import dagster as dg

from sfd_core.data.cache import Progress
from sfd_pipeline import checks
from sfd_pipeline.assets import champion, data, models, report
from sfd_pipeline.automation.triggers import dataset_changed, nightly, retrain
from sfd_pipeline.resources import BenchResource
from sfd_pipeline.session import io_manager, session_resource


def build_definitions(bench: BenchResource, progress: Progress | None = None) -> dg.Definitions:
    return dg.Definitions(
        assets=dg.load_assets_from_modules([data, models, report, champion]),
        asset_checks=dg.load_asset_checks_from_modules([checks]),
        jobs=[retrain],
        sensors=[dataset_changed],
        schedules=[nightly],
        resources={
            "bench": bench,
            "progress": dg.ResourceDefinition.hardcoded_resource(progress, "Progress bars."),
            "session": session_resource,
            "io_manager": io_manager,
        },
        # A process for each step would spend longer on imports than the steps take.
        executor=dg.in_process_executor,
    )
