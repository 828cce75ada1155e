"""`sfd ui` with its real daemon, seen through a real browser. The tests share one story."""

import json
import os
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime

import psutil
import pytest
from dagster import RunsFilter
from dagster._core.scheduler.instigation import InstigatorStatus
from playwright.sync_api import expect

from sfd_pipeline.orchestration.instance import open_instance


def switch(instance, name, status):
    (state,) = [each for each in instance.all_instigator_state() if each.instigator_name == name]
    instance.update_instigator_state(state.with_status(status))


@pytest.fixture(scope="module")
def ui(new_rig, tmp_path_factory, free_port, wait_for):
    """Started on a new home at the same moment as `sfd run`."""
    rig = new_rig(tmp_path_factory.mktemp("ui"))
    rig.add("new", 1, "normal"), rig.add("new", 1, "broken_tooth")
    ports = ("--dagster-port", free_port(), "--mlflow-port", free_port())
    environment = {"SFD_SETTLE_SECONDS": "2", "SFD_SCHEDULE": "* * * * *"}
    rig.process = rig.start("ui", rig.folder, *ports, "--json", env=environment)
    try:
        rig.run()
        rig.urls = json.loads(rig.process.stdout.readline() or rig.process.stderr.read())
        with open_instance(rig.home) as rig.instance:
            wait_for(lambda: len(rig.instance.all_instigator_state()) == 2)
            switch(rig.instance, "nightly", InstigatorStatus.STOPPED)
            yield rig
    finally:
        rig.process.terminate()
        rig.process.communicate(timeout=60)


@pytest.fixture
def until_skipped(ui, wait_for):
    """Waits for a tick, begun from now on, that skips with these words."""

    def wait(words):
        def skipped():
            for state in ui.instance.all_instigator_state():
                ticks = ui.instance.get_ticks(
                    state.instigator_origin_id, state.selector_id, after=now
                )
                if any(words in (tick.skip_reason or "") for tick in ticks):
                    return True

        now = time.time()
        wait_for(skipped)

    return wait


def test_a_half_written_file_waits_and_a_burst_makes_one_retrain(ui, until_skipped):
    until_skipped("Nothing has changed")
    assert all(run.is_success for run in ui.instance.get_runs())
    runs, models = ui.instance.get_runs_count(), len(ui.models())

    (path,) = ui.add("normal")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    ui.add("misalignment", 3)
    until_skipped(f"{path.name} to be whole")
    assert ui.instance.get_runs_count() == runs

    path.write_bytes(whole)
    until_skipped("Nothing has changed")
    assert ui.instance.get_runs_count() == runs + 1 and len(ui.models()) == models + 1


def test_a_command_line_run_during_a_sensor_run_spoils_neither(ui, until_skipped, wait_for):
    runs = ui.instance.get_runs_count()
    ui.add("broken_tooth")
    wait_for(lambda: ui.store.state().get("running"))
    summary = ui.run()
    until_skipped("Nothing has changed")
    assert ui.instance.get_runs_count() == runs + 2
    assert all(run.is_success for run in ui.instance.get_runs())
    assert [model["model_id"] for model in ui.models()[-2:]] == [summary["model_id"]] * 2
    assert ui.champion_id() in {model["model_id"] for model in ui.models()}


def test_a_worse_model_is_not_promoted(ui, until_skipped):
    champion, models = ui.champion_id(), len(ui.models())
    ui.mislabel_training_set()
    until_skipped("Nothing has changed")
    (worse,) = ui.models()[models:]
    assert worse["decision"].startswith("Not promoted")
    assert ui.champion_id() == champion


def test_materialize_all_succeeds_in_the_browser(ui, page, wait_for):
    before = ui.instance.get_runs_count()
    page.goto(f"{ui.urls['dagster']}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    wait_for(lambda: ui.instance.get_runs_count() > before)
    page.goto("about:blank")  # a page that follows the run would take a core from it
    run_id = ui.instance.get_runs(limit=1)[0].run_id
    wait_for(lambda: ui.instance.get_run_by_id(run_id).is_finished)
    assert ui.instance.get_run_by_id(run_id).is_success


def test_the_launchpad_is_prefilled_and_refuses_a_bad_value(ui, page):
    before = ui.instance.get_runs_count()
    page.goto(f"{ui.urls['dagster']}/asset-groups")
    page.get_by_role("button", name="Materialize all").click(modifiers=["Shift"])
    editor = page.locator(".CodeMirror-code").filter(has_text="raw_signals")
    for option in ("preset", "test_size", "seed", "false_reject_budget"):
        expect(editor).to_contain_text(f"{option}: champion")

    def enter(option):
        editor.click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(f"ops: {{raw_signals: {{config: {{{option}}}}}}}")

    enter("preset: best")
    expect(page.get_by_text("not in enum type").first).to_be_visible()
    enter("test_size: 1.5")
    expect(page.get_by_text("No errors").first).to_be_visible()
    page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
    expect(page.get_by_text("Invalid options: the test size").first).to_be_visible()
    assert ui.instance.get_runs_count() == before


@pytest.fixture
def failed_run(ui):
    """Made before the browser starts, whose event loop is in the way of Dagster's."""
    switch(ui.instance, "dataset_changed", InstigatorStatus.STOPPED)
    sheet = ui.folder / "labels.csv"
    sheet.write_text("file,faults,rpm\nnormal/001.wav,normal,fast\n", encoding="utf-8")
    assert ui.sfd("run", ui.folder).status == 2
    sheet.unlink()
    return ui.instance.get_runs(limit=1)[0].run_id


def test_a_broken_sheet_shows_its_cause(ui, failed_run, page):
    for path in (f"runs/{failed_run}", "assets/raw_signals?view=checks"):
        page.goto(f"{ui.urls['dagster']}/{path}")
        expect(page.get_by_text("fast").last).to_be_visible()
        expect(page.get_by_text('.py", line')).to_have_count(0)


@pytest.fixture(scope="module")
def night(ui):
    """Leaves a change to the schedule. The tests that only look fill the wait for its tick."""
    switch(ui.instance, "dataset_changed", InstigatorStatus.STOPPED)
    ui.add("normal")
    switch(ui.instance, "nightly", InstigatorStatus.RUNNING)
    return datetime.now(UTC)


def test_the_answer_fits_and_the_report_opens(ui, night, page):
    page.goto(f"{ui.urls['dagster']}/assets/evaluation_report")
    answer = page.get_by_role("row").filter(has_text="interval").first.locator("table")
    box, room = answer.bounding_box(), page.get_by_text("Plots", exact=True).bounding_box()
    assert box["x"] + box["width"] < room["x"] + room["width"] + 12
    page.goto(page.locator("a[href*='report.html']").first.get_attribute("href"))
    expect(page.frame_locator("iframe").get_by_text("would ship").first).to_be_visible()


def test_every_verdict_is_shown_and_opens(ui, night, page):
    page.goto(f"{ui.urls['dagster']}/assets/diagnoses")
    expect(page.get_by_role("cell", name="new/031.wav", exact=True)).to_be_visible()
    page.goto(page.locator("a[href*='verdicts.html']").first.get_attribute("href"))
    expect(page.frame_locator("iframe").get_by_text("new/032.wav")).to_be_visible()


def test_the_printed_address_opens_the_runs_and_they_compare(ui, night, page):
    page.goto(ui.urls["mlflow"])
    expect(page.get_by_text("★ champion")).to_have_count(1)
    page.locator(".ag-header-select-all input:visible").first.click()
    page.get_by_role("button", name="Compare", exact=True).click()
    for text in ("v1 auto", "f_measure"):
        expect(page.get_by_text(text).first).to_be_attached()


def test_the_schedule_retrains_under_the_real_daemon(ui, night, wait_for):
    scheduled = RunsFilter(tags={"dagster/schedule_name": "nightly"}, created_after=night)
    run = wait_for(lambda: [run for run in ui.instance.get_runs(scheduled) if run.is_finished])[0]
    assert run.is_success and run.tags["sfd/task"] == "retrain"


def test_a_taken_port_and_a_taken_home_are_named(ui, free_port):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        answer = ui.sfd("ui", ui.folder, "--dagster-port", free_port(), "--mlflow-port", port)
    assert answer.status == 2 and f"Port {port} is taken" in answer.err
    again = ui.sfd("ui", ui.folder, "--dagster-port", free_port(), "--mlflow-port", free_port())
    assert "already running" in again.err


def test_it_listens_on_loopback_only_and_stops_all_its_processes(ui):
    family = psutil.Process(ui.process.pid).children(recursive=True)
    listening = set()
    for each in family:
        with suppress(psutil.NoSuchProcess):  # the last run's process may just be ending
            listening |= {c.laddr.ip for c in each.net_connections() if c.status == "LISTEN"}
    assert listening and listening <= {"127.0.0.1", "::1"}
    ui.process.terminate()
    assert ui.process.wait(60) == 0 or os.name == "nt"
    _, alive = psutil.wait_procs(family, timeout=20)
    assert not [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]
