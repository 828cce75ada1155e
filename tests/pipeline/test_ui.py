"""`sfd ui` with its real daemon, seen through a real browser. The tests share one story."""

import json
import os
import re
import shutil
import socket
import time
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from sfd_pipeline.orchestration.instance import open_instance


@pytest.fixture(scope="module")
def ui(new_rig, tmp_path_factory, free_port):
    """Started on a new home at the same moment as `sfd run`."""
    rig = new_rig(tmp_path_factory.mktemp("ui"))
    ports = ("--dagster-port", free_port(), "--mlflow-port", free_port())
    rig.process = rig.start("ui", rig.folder, *ports, "--json", env={"SFD_SETTLE_SECONDS": "2"})
    try:
        rig.run()
        rig.urls = json.loads(rig.process.stdout.readline() or rig.process.stderr.read())
        with open_instance(rig.home) as rig.instance:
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


@pytest.fixture
def page(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(120_000)
        yield page
        page.screenshot(path=tmp_path / "last.png")
        browser.close()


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
    assert worse["decision"].startswith("Not promoted") and "F-measure" in worse["decision"]
    assert ui.champion_id() == champion


def test_materialize_all_succeeds_in_the_browser(ui, page, wait_for):
    before = ui.instance.get_runs_count()
    page.goto(f"{ui.urls['dagster']}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    wait_for(lambda: ui.instance.get_runs_count() > before)
    run_id = ui.instance.get_runs(limit=1)[0].run_id
    wait_for(lambda: ui.instance.get_run_by_id(run_id).is_finished)
    assert ui.instance.get_run_by_id(run_id).is_success
    page.goto(f"{ui.urls['dagster']}/assets/evaluation_report")
    expect(page.get_by_text("would ship").first).to_be_visible(timeout=120_000)
    page.get_by_text("error_rates").first.scroll_into_view_if_needed()


def test_two_runs_stand_side_by_side_in_mlflow(ui, page):
    first, *_, last = (run.info for run in ui.mlflow_runs())
    runs, experiments = json.dumps([first.run_id, last.run_id]), json.dumps([first.experiment_id])
    page.goto(
        f"{ui.urls['mlflow']}/#/compare-runs?runs={quote(runs)}&experiments={quote(experiments)}"
    )
    for text in ("Comparing 2 Runs", first.run_name, last.run_name, "f_measure"):
        expect(page.get_by_text(text).first).to_be_attached(timeout=120_000)


def test_a_taken_port_and_a_taken_home_are_named(ui, free_port):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        answer = ui.sfd("ui", ui.folder, "--dagster-port", free_port(), "--mlflow-port", port)
    assert answer.status == 2 and f"Port {port} is taken" in answer.err
    again = ui.sfd("ui", ui.folder, "--dagster-port", free_port(), "--mlflow-port", free_port())
    assert "already running" in again.err


def test_it_listens_on_loopback_only_and_stops_all_its_processes(ui):
    family = psutil.Process(ui.process.pid).children(recursive=True)
    listening = [c for each in family for c in each.net_connections() if c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} <= {"127.0.0.1", "::1"}
    ui.process.terminate()
    assert ui.process.wait(60) == 0 or os.name == "nt"
    _, alive = psutil.wait_procs(family, timeout=20)
    assert not [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]
