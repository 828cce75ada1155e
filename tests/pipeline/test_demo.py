import shutil
from functools import partial

import pytest

from sfd_core.data.setup import read_setup
from sfd_core.data.simulation.machines import WRITERS
from sfd_pipeline.cli import main
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.orchestration.studies import study_jobs
from sfd_pipeline.store.documents import write_document
from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking.lookup import choose_dataset


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home whose demos are tiny."""
    for name, write in WRITERS.items():
        monkeypatch.setitem(WRITERS, name, partial(write, units=1, compound_units=0, seconds=0.1))
    return Home.resolve(tmp_path / "home")


def stages(store):
    store.ensure_folder()
    return len(read_setup(store.folder).gear_pairs)


def trained(store):
    store.update_state()
    write_document(store.path / "recordings.json", {"recordings": [["a.wav", "0", "0"]]})


def test_a_new_home_has_the_gearbox_and_beside_it_the_papers_final_drive(home):
    for _ in range(2):  # the second time, both folders have been deleted
        demo, papers = home.dataset(), home.papers_demo()
        assert (demo.name, stages(demo)) == ("demo", 2)
        assert (papers.name, stages(papers)) == ("demo-final-drive", 1)
        for store in (demo, papers):
            trained(store)
            shutil.rmtree(store.folder)
    names = ["demo", "demo-final-drive"]
    assert choose_dataset(home, names, None, [demo.folder / "a.wav"]) == "demo"
    assert choose_dataset(home, [*names, "own"], None) == "own"


def test_the_demo_of_the_first_release_stays_the_final_drive(home):
    WRITERS["final-drive"](home.path / "demo")
    assert home.papers_demo() == home.dataset()
    trained(home.dataset())
    shutil.rmtree(home.path / "demo")
    assert stages(home.dataset()) == 1
    assert home.papers_demo() == home.dataset()


def test_the_study_jobs_beside_the_demo_use_the_final_drive(home):
    job, *_ = study_jobs(BenchResource.of(home.dataset()))
    assert str(home.papers_demo().folder) in str(
        job.resource_defs["bench"].config_schema.as_field()
    )


@pytest.mark.parametrize(("options", "count"), [((), 1), (("--machine", "gearbox"), 2)])
def test_simulate_writes_either_machine(home, tmp_path, options, count):
    assert main(["simulate", str(tmp_path / "out"), *options]) == 0
    assert len(read_setup(tmp_path / "out").gear_pairs) == count
