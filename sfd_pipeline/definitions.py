"""What `dagster dev` and `sfd ui` load. SFD_HOME and SFD_DATASET say where things are."""

import os

import dagster as dg

from sfd_pipeline.graph import build_definitions
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.orchestration.studies import study_jobs
from sfd_pipeline.store.home import Home

_home, _folder = Home.resolve(), os.environ.get("SFD_DATASET")
_store = _home.dataset(_folder) if _folder else _home.latest_dataset()
_bench = BenchResource.of(_store)

defs = dg.Definitions.merge(build_definitions(_bench), dg.Definitions(jobs=study_jobs(_bench)))
