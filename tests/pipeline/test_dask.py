import numpy as np
import pandas as pd
import psutil
import pytest

from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.diagnoser import Diagnoser
from sfd_core.features.table import extract_features
from sfd_pipeline.orchestration import resources
from sfd_pipeline.orchestration.resources import BenchResource

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


def tasks_done(cluster):
    return sum(prefix.state_counts["memory"] for prefix in cluster.scheduler.task_prefixes.values())


def test_a_run_on_a_cluster_gives_the_same_model(rig, trained, cluster):
    summary = rig.run("--dask", cluster.scheduler_address)
    assert summary["model_id"] == trained.summary["model_id"]
    assert tasks_done(cluster) > 0


def test_the_features_are_the_same_when_a_worker_is_killed(trained, cluster):
    dataset, extractor = Dataset.open(trained.folder), Diagnoser.load(trained.model).extractor
    surveyed = survey(dataset)  # each at several speeds, so that there is work left at the kill
    recordings = pd.concat([surveyed.assign(rpm=1200.0 + step) for step in range(6)])
    victim = psutil.Process(cluster.workers[0].pid)

    def kill_early(stage, done, total):
        if done == 2:
            victim.kill()

    with BenchResource.of(trained.store, cluster.scheduler_address).cluster():
        remote = extract_features(dataset, recordings, extractor, progress=kill_early)
    victim.wait(60)
    local = extract_features(dataset, recordings, extractor)
    assert len(local) == 6 * 32
    np.testing.assert_array_equal(remote.stack()[0].values, local.stack()[0].values)


def test_a_scheduler_that_has_gone_gets_a_message(rig, monkeypatch):
    monkeypatch.setattr(resources, "CONNECT_SECONDS", 1)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as gone:
        address = gone.scheduler_address
    answer = rig.sfd("run", rig.folder, "--dask", address)
    assert answer.status == 2 and "No Dask scheduler answers" in answer.err
