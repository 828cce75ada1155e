from pathlib import Path
from xml.etree import ElementTree

import dagster as dg
import pandas as pd
import pytest

from sfd_core.evaluation.studies.catalogue import STUDIES
from sfd_pipeline.cli.study import NAMES
from sfd_pipeline.graph import build_definitions
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.orchestration.studies import study_jobs
from sfd_pipeline.tracking.connection import connect


@pytest.fixture(scope="module")
def studied(new_rig, tmp_path_factory):
    rig = new_rig(tmp_path_factory.mktemp("studies"), units=8)
    rig.add("broken_tooth+misalignment", 6)
    return rig


def runs_of(rig, study):
    client = connect(rig.home)
    experiment = client.get_experiment_by_name(f"{rig.store.name}-study-{study}")
    return {run.info.run_name: run for run in client.search_runs([experiment.experiment_id])}


def test_a_study_writes_its_table_and_figure_and_a_run_for_each_variant(studied):
    found = studied.sfd("study", "threshold", studied.folder, "--trials", 2, "--json").json
    folder, runs = Path(found["folder"]), runs_of(studied, "threshold")
    table = pd.read_csv(folder / "table.csv").set_index("search")
    assert "simulated data" in "".join(
        ElementTree.parse(folder / "f_measure.svg").getroot().itertext()
    )
    assert set(runs) == {"threshold-psbelm", *table.index}
    assert {run.info.status for run in runs.values()} == {"FINISHED"}

    client, grid = connect(studied.home), runs["grid"]
    assert grid.data.params.items() >= {"search": "grid", "data": "simulated"}.items()
    assert grid.data.metrics["f_measure"] == pytest.approx(table.loc["grid", "f_measure"])
    assert len(client.get_metric_history(grid.info.run_id, "trial/f_measure")) == 2
    logged = {each.path for each in client.list_artifacts(found["mlflow_run_id"])}
    assert logged == {"table.csv", "trials.csv", "f_measure.svg"}


def test_a_study_prints_means_with_their_spread(studied):
    answer = studied.sfd("study", "stability", studied.folder, "--trials", 3, "--preset", "hmlc")
    assert answer.status == 0
    assert "simulated data" in answer.out and "hmlc" in answer.out
    assert answer.out.count("±") > 3
    assert "The F-measure lies between" in answer.out


def test_a_study_that_cannot_run_says_why_and_shows_as_failed(studied):
    answer = studied.sfd("study", "wavelets", studied.folder, "--trials", 0)
    assert answer.status == 2
    assert "at least one trial" in answer.err and "Traceback" not in answer.err
    assert [run.info.status for run in runs_of(studied, "wavelets").values()] == ["FAILED"]


def test_every_study_is_a_command_and_a_job_beside_the_assets(studied):
    resource = BenchResource.of(studied.store)
    jobs = study_jobs(resource)
    assert tuple(STUDIES) == NAMES
    assert [job.name for job in jobs] == [f"study_{name}".replace("-", "_") for name in NAMES]
    merged = dg.Definitions.merge(build_definitions(resource), dg.Definitions(jobs=jobs))
    dg.Definitions.validate_loadable(merged)
