"""The sensor and the schedule, tick by tick. test_ui.py has them under the real daemon."""

import os
import shutil
from dataclasses import replace

import dagster as dg
import pytest

from sfd_pipeline.automation import content, triggers, watch
from sfd_pipeline.graph import build_definitions
from sfd_pipeline.orchestration.instance import open_instance
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.store.record import Record
from sfd_pipeline.tracking.lookup import champions


class Clockwork:
    def __init__(self, rig, instance):
        self.instance, self.cursor = instance, None
        self.resources = {"bench": BenchResource.of(rig.store)}
        self.job = build_definitions(BenchResource.of(rig.store)).resolve_job_def("retrain")

    def tick(self):
        with dg.build_sensor_context(
            self.instance, self.cursor, resources=self.resources
        ) as context:
            answer = triggers.dataset_changed(context)
            self.cursor = context.cursor
        return getattr(answer, "skip_message", answer)

    def night(self):
        with dg.build_schedule_context(self.instance, resources=self.resources) as context:
            answer = triggers.nightly(context)
        return getattr(answer, "skip_message", answer)

    def launch(self, request):
        return self.job.execute_in_process(
            instance=self.instance,
            tags=request.tags,
            asset_selection=request.asset_selection,
            raise_on_error=False,
        )

    def wants_training(self):
        answer = self.tick()
        return isinstance(answer, dg.RunRequest) and answer.asset_selection is None


@pytest.fixture(scope="module")
def original(new_rig, tmp_path_factory):
    rig = new_rig(tmp_path_factory.mktemp("triggers"))
    rig.run()
    return rig


@pytest.fixture
def rig(original, tmp_path):
    """Trained, and with nothing left to do."""
    rig = original.copy(tmp_path / "project")
    rig.materialize("diagnoses")  # the champion's file has a new path, which calls for verdicts
    return rig


@pytest.fixture
def clock(rig, monkeypatch):
    for module in (triggers, watch):
        monkeypatch.setattr(module, "SETTLE_SECONDS", 0)
    with open_instance(rig.home) as instance:
        yield Clockwork(rig, instance)


def test_it_goes_by_content(rig, clock, tmp_path):
    target, other = sorted(rig.folder.glob("normal/*"))[:2]
    saved, stat = target.read_bytes(), target.stat()
    assert "Nothing has changed" in clock.tick() and "Nothing has changed" in clock.night()
    target.touch(), (rig.folder / "Thumbs.db").touch()
    assert "Nothing has changed" in clock.tick()

    retest = rig.add("spare", 1, "normal")[0]
    target.write_bytes(retest.read_bytes()), retest.unlink()
    os.utime(target, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert clock.wants_training(), "a retest with the same name, size and date"
    assert isinstance(clock.night(), dg.RunRequest)
    target.write_bytes(saved)
    assert "Nothing has changed" in clock.tick()

    for change in (tmp_path / "removed.wav", rig.folder / "misalignment" / "relabelled.wav"):
        shutil.move(other, change)
        assert clock.wants_training()
        shutil.move(change, other)
    with (rig.folder / "dataset.toml").open("a", encoding="utf-8") as setup:
        setup.write("# a remark\n"), setup.flush()
        assert "Nothing has changed" in clock.tick()
        setup.write("sample_rate = 12000\n"), setup.flush()
        assert clock.wants_training()


def test_it_waits_for_rest_and_for_a_torn_file_but_not_for_ever(rig, clock, monkeypatch):
    _, torn = rig.add("normal", 2)
    torn.write_bytes(torn.read_bytes()[:9000])
    with monkeypatch.context() as patch:
        patch.setattr(triggers, "SETTLE_SECONDS", 3600)
        assert "come to rest" in clock.tick()
    assert torn.name in clock.tick()
    monkeypatch.setattr(content, "PATIENCE_SECONDS", 0)
    assert clock.launch(clock.tick()).success
    assert "Nothing has changed" in clock.tick()


def test_a_folder_that_never_rests_is_retrained_all_the_same(rig, clock, monkeypatch):
    monkeypatch.setattr(triggers, "SETTLE_SECONDS", 1000)
    for _ in range(2):
        rig.add("normal")
        assert "come to rest" in clock.tick()
    monkeypatch.setattr(triggers, "LONGEST_WAIT_SECONDS", 0)
    rig.add("normal")
    assert clock.wants_training()


def test_an_unlabelled_file_is_diagnosed_once_with_no_retrain(rig, clock):
    (first,) = rig.add("new", 1, "broken_tooth")
    whole = first.read_bytes()
    first.write_bytes(whole[:9000])
    assert "Nothing has changed" in clock.tick()
    first.write_bytes(whole)
    assert clock.launch(clock.tick()).success
    rig.add("new", 1, "normal")
    assert clock.launch(clock.tick()).success
    assert "Nothing has changed" in clock.tick()
    assert len(rig.models()) == len(rig.mlflow_runs()) == 1
    assert [row["file"] for row in rig.sfd("history", "--json").rows] == [
        "new/031.wav",
        "new/032.wav",
    ]


def test_a_new_version_of_sfd_corrects_the_verdicts_of_an_old_one(rig, clock):
    rig.add("new", 1, "broken_tooth"), rig.add("new", 1, "normal")
    assert clock.launch(clock.tick()).success
    record = Record(rig.store.path)
    (_, held), _ = record.search()
    record.add([replace(held, verdict="pass", faults="")])
    rig.store.update_state(diagnosed_by=champions(rig.home)[rig.store.name])  # as 0.2.0 left it
    assert clock.launch(clock.tick()).success
    assert "Nothing has changed" in clock.tick()
    found = [(row["file"], row["verdict"]) for row in rig.automatic_verdicts()]
    assert found[2:] == [(held.file, "pass"), (held.file, "faults")]
    assert rig.latest("diagnoses")["dagster/row_count"].value == 2


def test_an_edited_limit_brings_new_verdicts_and_no_training(rig, clock):
    rig.add("new", 1, "normal")
    assert clock.launch(clock.tick()).success
    with (rig.folder / "dataset.toml").open("a") as setup:
        setup.write("[limits]\nrms = {alarm = 0.001}\n")
    assert not clock.wants_training()
    assert clock.launch(clock.tick()).success
    before, after = rig.automatic_verdicts()
    assert (before["verdict"], before["limits"]) == ("pass", {})
    assert (after["verdict"], after["model_id"]) == ("unknown", before["model_id"])
    assert after["limits"] == {"rms": {"warning": None, "alarm": 0.001}}
    assert "Nothing has changed" in clock.tick()


def test_a_rollback_is_not_undone(rig, clock):
    first = rig.champion_id()
    rig.add("gear_error", 10)
    clock.launch(clock.tick())
    assert rig.champion_id() != first
    rig.sfd("rollback")
    assert not clock.wants_training() and clock.launch(clock.tick()).success  # new verdicts only
    assert "Nothing has changed" in clock.tick() and rig.champion_id() == first


def test_a_failure_is_tried_three_times_and_then_shown(rig, clock):
    setup = rig.folder / "dataset.toml"
    setup.write_text("rpm = [", encoding="utf-8")
    for _ in range(3):
        assert not clock.launch(clock.tick()).success
    while isinstance(request := clock.tick(), dg.RunRequest):  # it cannot diagnose either
        assert request.asset_selection and not clock.launch(request).success
    assert clock.tick().startswith("GAVE UP") and "dataset.toml" in clock.tick()
    assert "dataset.toml" in rig.sfd("models").err
    assert isinstance(clock.night(), dg.RunRequest)
    setup.write_text("rpm = 1200", encoding="utf-8")
    assert clock.wants_training()


def test_a_broken_sheet_holds_no_verdict_up_and_its_repair_is_noticed(rig, clock):
    sheet = rig.folder / "labels.csv"
    files = [path.relative_to(rig.folder).as_posix() for path in rig.folder.glob("*/*.wav")]
    good = "file,faults\n" + "".join(f"{file},{file.split('/')[0]}\n" for file in files)
    sheet.write_text(f"{good}{files[0]},crack\n", encoding="utf-8")
    rig.add("new", 1, "normal")
    for _ in range(3):
        evaluations = clock.launch(clock.tick()).get_asset_check_evaluations()
    (quality,) = [each for each in evaluations if each.check_name == "data_quality"]
    assert "differ in `faults`" in quality.metadata["problems"].records[0].data["message"]
    assert clock.launch(clock.tick()).success
    assert [row["file"] for row in rig.sfd("history", "--json").rows] == ["new/031.wav"]
    assert "labels.csv" in clock.tick()

    sheet.write_text(good, encoding="utf-8")
    assert clock.wants_training() and clock.launch(clock.tick()).success
    assert "Nothing has changed" in clock.tick() and not rig.sfd("models").err

    sheet.write_text(f"{good}new/O31.wav,normal\n", encoding="utf-8")
    evaluations = clock.launch(clock.tick()).get_asset_check_evaluations()
    (warning,) = [each for each in evaluations if not each.passed]
    assert warning.metadata["problems"].records[0].data["file"] == "new/O31.wav"


def test_a_trial_does_not_keep_new_data_from_the_champion(rig, clock):
    rig.add("normal")
    rig.materialize(config={"preset": "hmlc", "n_hidden": 2})
    assert clock.wants_training() and clock.launch(clock.tick()).success
    assert rig.models()[-1]["preset"] == "auto"


def test_it_leaves_a_live_run_alone_and_closes_a_dead_one(rig, clock, monkeypatch):
    rig.add("normal")
    tags = {watch.DATASET_TAG: rig.store.name}
    run = clock.instance.create_run_for_job(
        clock.job, status=dg.DagsterRunStatus.STARTED, tags=tags
    )
    rig.store.update_state(running=run.run_id)
    with rig.store.acquire_lock():
        assert "under way" in clock.tick()
    assert clock.wants_training()
    assert clock.instance.get_run_by_id(run.run_id).is_failure

    launched = clock.instance.create_run_for_job(clock.job, tags=tags)
    assert "under way" in clock.tick()
    monkeypatch.setattr(watch, "_LAUNCH_SECONDS", 0)
    assert clock.wants_training()
    assert clock.instance.get_run_by_id(launched.run_id).is_failure
