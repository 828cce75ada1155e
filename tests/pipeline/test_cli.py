import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import soundfile

from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking.lookup import choose_dataset

LIST_IMPORTS = (
    "-c",
    "import atexit, sys; from sfd_pipeline.cli import main;"
    "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); sys.exit(main())",
)


def test_run_prints_what_a_script_needs(trained):
    summary = trained.summary
    assert Path(summary["report"]).read_text(encoding="utf-8").startswith("<!doctype html>")
    assert summary["f_measure"] > 0.7 and summary["version"] == 1
    assert trained.champion_id() == summary["model_id"]


def test_help_imports_no_heavy_library(trained):
    imported = set(trained.call("--help", python=LIST_IMPORTS).err.split())
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "numba", "dagster", "mlflow", "rich", "pydantic"}


def test_diagnosing_imports_neither_dagster_nor_mlflow(trained):
    for model in ((), ("--model", trained.model)):
        answer = trained.call("diagnose", trained.folder / "new", *model, python=LIST_IMPORTS)
        assert answer.status == 1 and "numpy" in answer.err.split()
        assert not {"dagster", "mlflow", "sklearn"} & set(answer.err.split())


def test_the_exit_status_is_that_of_the_worst_verdict(trained, tmp_path):
    good, bad = min(trained.folder.glob("normal/*")), min(trained.folder.glob("broken_tooth/*"))
    torn = tmp_path / "[red]torn.wav"
    torn.write_bytes(good.read_bytes()[:5000])
    assert trained.sfd("diagnose", good).status == 0
    assert trained.sfd("diagnose", good, bad).status == 1
    answer = trained.sfd("diagnose", torn, tmp_path / "absent.wav", good, bad, "--json")
    assert answer.status == 2
    assert [row["verdict"] for row in answer.rows] == ["invalid", "invalid", "pass", "faults"]
    row = answer.rows[-1]
    assert (row["file"], row["faults"]) == (str(bad), ["broken_tooth"])
    assert row["sha256"] == hashlib.sha256(bad.read_bytes()).hexdigest()
    assert set(row["probabilities"]) == {"broken_tooth", "misalignment"} and row["reason"]
    assert "[red]torn.wav" in trained.sfd("diagnose", torn).out


def test_diagnose_writes_csv_and_evidence_but_over_nothing_else(trained, tmp_path):
    sheet, page, torn = tmp_path / "verdicts.csv", tmp_path / "page.html", tmp_path / "torn.wav"
    torn.write_bytes(b"RIFF")
    for _ in range(2):
        trained.sfd("diagnose", trained.folder / "new", torn, "--csv", sheet, "--report", page)
    table = pd.read_csv(sheet)
    assert list(table["verdict"][1:]) == ["faults", "invalid"] and table["p(broken_tooth)"][1] > 0.5
    assert "tooth" in table["findings"][1] and table["severity"][1] > table["severity"][0]
    assert table.filter(like="peak(").iloc[1, 0] == pytest.approx(
        abs(soundfile.read(table["file"][1])[0]).max(), rel=0.05
    )
    text = page.read_text(encoding="utf-8")
    assert 'class="plot"' in text and "torn.wav" in text

    recording = tmp_path / "recording.csv"
    recording.write_text("1,2\n3,4\n", encoding="utf-8")
    answer = trained.sfd("diagnose", "--csv", recording, torn)
    assert answer.status == 2 and "Name a new file" in answer.err
    assert recording.read_text(encoding="utf-8") == "1,2\n3,4\n"


def test_nothing_that_may_be_a_recording_is_passed_over(trained, tmp_path):
    good, bad = min(trained.folder.glob("normal/*")), min(trained.folder.glob("broken_tooth/*"))
    (tmp_path / "a.wav").write_bytes(good.read_bytes())
    (tmp_path / "notes.txt").write_text("Oil changed on 3 March.", encoding="utf-8")
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\0")
    call = ("diagnose", tmp_path, "--model", trained.model, "--json", "--sample-rate", 12000)
    assert trained.sfd(*call).status == 0
    pd.Series(soundfile.read(bad)[0], name="acc").to_csv(tmp_path / "notes_0815.csv", index=False)
    for name in ("b.wave", "c.WAV.part"):
        (tmp_path / name).write_bytes(bad.read_bytes())
    (tmp_path / "d.dxd").write_bytes(bytes(range(256)))
    answer = trained.sfd(*call)
    assert answer.status == 2
    assert {Path(row["file"]).name: row["verdict"] for row in answer.rows} == {
        "a.wav": "pass",
        "b.wave": "faults",
        "c.WAV.part": "invalid",
        "d.dxd": "invalid",
        "notes_0815.csv": "faults",
    }


def test_a_broken_sheet_stops_no_verdict(trained, tmp_path):
    (tmp_path / "a.wav").write_bytes(min(trained.folder.glob("normal/*")).read_bytes())
    (tmp_path / "labels.xlsx").write_bytes(b"PK torn")
    answer = trained.sfd("diagnose", tmp_path, "--model", trained.model)
    assert answer.status == 0 and "labels.xlsx cannot be read" in answer.err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
@pytest.mark.parametrize("mark", ["\n", "\r", "\x1b[1G", "\x85", "\u2028"])
def test_a_name_cannot_forge_a_line(trained, tmp_path, mark):
    folder = tmp_path / f"a{mark}pass    b"
    folder.mkdir()
    answers = [trained.sfd("diagnose", folder, "--model", trained.model)]
    (folder / f"c{mark}pass    d.wav").write_bytes(b"RIFF")
    answers += [trained.sfd("diagnose", folder, "--model", trained.model)]
    answers += [trained.sfd("check", tmp_path)]
    for text in (answer.out + answer.err for answer in answers):
        assert "pass    " in text and "\x1b" not in text
        assert not any(line.startswith("pass") for line in text.splitlines())


def test_a_model_uri_gives_the_same_model(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, run = trained.summary["dataset"], trained.summary["mlflow_run_id"]
    for uri in (f"models:/{name}@champion", f"models:/{name}/1", f"runs:/{run}/model"):
        rows = trained.sfd("diagnose", trained.folder / "new", "--model", uri, "--json").rows
        assert {row["model_id"] for row in rows} == {trained.summary["model_id"]}
    assert not list(tmp_path.iterdir())


def test_evaluate_says_that_the_model_has_seen_the_data(trained):
    summary = trained.sfd("evaluate", trained.folder, "--json").json
    assert (summary["recordings"], summary["seen"]) == (30, 24)
    assert (
        "figures are too good"
        in trained.sfd("evaluate", trained.folder, "--model", trained.model).out
    )


def test_history_says_which_model_judged_a_unit(trained):
    file = max(trained.folder.glob("new/*"))
    row = trained.sfd("history", file.name, "--json").rows[0]
    (direct,) = trained.sfd("diagnose", file, "--json").rows
    assert all(row[key] == direct[key] for key in ("sha256", "model_id", "verdict", "findings"))
    assert row["origin"] == "dataset" and row["severity"] == direct["severity"]
    assert direct["findings"][0]["part"] in trained.sfd("history", file.name).out
    assert pd.Timestamp(row["time"]).tzinfo
    assert file.name in trained.sfd("history", row["sha256"][:12]).out


def test_simulate_and_check(rig, tmp_path):
    out = tmp_path / "simulated"
    rig.sfd("simulate", out, "--units", 3, "--compound-units", 3, "--seconds", 0.2)
    checked = rig.sfd("check", out, "--json").json
    assert (checked["errors"], checked["labels"]["normal"]) == (0, 3)
    assert [(kind["files"], kind["seconds"]) for kind in checked["kinds"]] == [(36, [0.2, 0.2])]
    assert "12,000 Hz; 0.2 s; 1,200 rpm" in rig.sfd("check", out).out
    assert "not an empty folder" in rig.sfd("simulate", out).err
    (out / "dataset.toml").write_text("rpm = 'fast'", encoding="utf-8")
    min(out.glob("*/*.wav")).write_bytes(b"")
    answer = rig.sfd("check", out)
    assert answer.status == 1 and "dataset.toml" in answer.out and ".wav" in answer.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "absent"], "absent is not a folder"),
        (["run", "--test-size", "1.5"], "test size"),
        (["run", "--seed", "-1"], "seed"),
        (["run", "--preset", "hmlc", "--false-reject-budget", "0.1"], "use auto"),
        (["run", "."], "lies in the data set"),
        (["diagnose", "a.wav"], "Train one with `sfd run`"),
        (["diagnose", "a.wav", "--model", "absent.sfd"], "absent.sfd"),
        (["evaluate", "absent"], "Train one"),
        (["rollback"], "Train one"),
        (["history"], "Train one"),
    ],
)
def test_a_wrong_call_gets_a_message_and_leaves_nothing(rig, monkeypatch, arguments, words):
    monkeypatch.chdir(rig.folder.parent)
    answer = rig.sfd(*arguments, "--json")
    assert (answer.status, answer.out) == (2, "")
    assert words in answer.err and "Traceback" not in answer.err
    assert not rig.home.path.exists()


def test_an_unknown_model_uri_gets_a_message(trained):
    answer = trained.sfd("diagnose", trained.folder, "--model", "models:/nobody@champion")
    assert answer.status == 2 and "nobody" in answer.err and "Traceback" not in answer.err


def test_a_home_that_cannot_be_written_gets_a_message(rig):
    rig.home.path.write_text("a file", encoding="utf-8")
    answer = rig.sfd("run", rig.folder)
    assert answer.status == 2 and rig.home.path.name in answer.err and "Traceback" not in answer.err


def test_the_home_is_the_option_then_the_variable_then_a_folder_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Home.resolve().path == tmp_path.resolve() / ".sfd"
    monkeypatch.setenv("SFD_HOME", "second")
    assert (Home.resolve().path.name, Home.resolve("first").path.name) == ("second", "first")


def test_folders_of_one_name_stay_apart_and_diagnose_asks_which(new_rig, tmp_path):
    one = new_rig(tmp_path / "a", "it's 100% [b]")
    other = new_rig(tmp_path / "b", "it's 100% [b]", units=8, home=one.home)
    first, second = one.run(), other.run()
    assert first["dataset"] != second["dataset"] and second["promoted"]
    assert (one.champion_id(), other.champion_id()) == (first["model_id"], second["model_id"])
    assert one.sfd("models").out.count("it's 100% [b]") == 2

    stray = tmp_path / "stray.wav"
    stray.write_bytes(min(one.folder.glob("normal/*")).read_bytes())
    asked = one.sfd("diagnose", stray)
    assert asked.status == 2 and "--dataset" in asked.err and first["dataset"] in asked.err
    settled = one.sfd("diagnose", stray, "--dataset", other.folder, "--json")
    assert settled.rows[0]["model_id"] == second["model_id"]


def test_the_demo_never_stands_in_for_a_users_champion(tmp_path):
    home = Home.resolve(tmp_path)
    own = home.dataset(tmp_path / "data" / "demo").name
    assert choose_dataset(home, ["demo", own], None, [tmp_path / "a.wav"]) == own
    assert choose_dataset(home, ["demo", own], None, [tmp_path / "demo" / "a.wav"]) == "demo"


def test_the_demo_runs_with_nothing_but_json_on_standard_output(rig):
    rig.folder = rig.folder.rename(rig.home.path.mkdir() or rig.home.path / "demo")  # a small one
    answer = rig.call("run", "--json", cwd=rig.folder.parents[1])
    assert list(rig.folder.parents[1].iterdir()) == [rig.home.path]
    assert answer.json["dataset"] == "demo" and answer.err == ""
    assert "DEMO" in rig.sfd("diagnose", min(rig.folder.glob("normal/*"))).err
    own = rig.folder.parents[1] / "own.wav"
    own.write_bytes(min(rig.folder.glob("normal/*")).read_bytes())
    for model in ((), ("--model", "champion"), ("--model", 1)):
        refused = rig.sfd("diagnose", own, *model)
        assert (refused.status, refused.out) == (2, "") and "--dataset demo" in refused.err
    assert rig.sfd("diagnose", own, "--dataset", "demo").out.startswith("pass")


@pytest.mark.parametrize(("preset", "seconds"), [("psbelm", 0.5), ("hmlc", None)])
def test_real_recordings_train_and_are_judged(rig, shared, tmp_path, preset, seconds):
    rig.folder, model = shared / "data" / "phm09" / "helical", tmp_path / "real.sfd"
    if seconds:  # the entropies of whole recordings take long
        rig.folder = shutil.copytree(
            rig.folder, tmp_path / "helical", copy_function=shutil.copyfile
        )
        for path in rig.folder.glob("*.flac"):
            samples, rate = soundfile.read(path)
            soundfile.write(path, samples[: int(seconds * rate)], rate)
    summary = rig.run("--preset", preset, "--export", model)
    rows = rig.sfd("diagnose", rig.folder, "--model", model, "--json").rows
    assert {row["model_id"] for row in rows} == {summary["model_id"]}
    assert summary["data"] == "real"
    assert "invalid" not in {row["verdict"] for row in rows}


def test_the_workspace_file_loads(tmp_path):
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "dagster", "definitions", "validate", "-w", "workspace.yaml"]
    environment = {**os.environ, "SFD_HOME": str(tmp_path), "DAGSTER_HOME": str(tmp_path)}
    subprocess.run(command, cwd=root, env=environment, check=True, capture_output=True)
