"""The manual's `python` and `sh` examples print what it shows, and its links lead somewhere."""

import doctest
import inspect
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import pytest

import sfd_core
from sfd_core.data.simulation.final_drive import write_dataset
from sfd_core.decision.decide import Assessment, decide
from sfd_core.decision.verdict import Reason
from sfd_pipeline.cli.diagnose import _details

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
EXAMPLE = re.compile(
    r"^```(python|sh)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL
)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "bench"
    return write_dataset(folder, units=6, compound_units=3, seconds=0.6)


def shows(output, shown):
    """Whether the lines that a page shows were printed, with any numbers, and anything for `…`."""

    def masked(text):
        return re.sub(r"\s+", " ", re.sub(r"\d+(\.\d+)?", "0", text))

    pieces = filter(None, (masked(each).strip() for each in re.split("[…\n]", shown)))
    return re.search(".*".join(map(re.escape, pieces)), masked(output))


def steps_of(page):
    """Each example as a command, with the output that the page shows for it."""
    steps = []
    for language, code, shown in EXAMPLE.findall(PAGES[page]):
        if language == "python" and steps and steps[-1][0][0] == sys.executable:
            steps[-1][0][-1] += code  # neighbouring Python examples share their variables
        else:
            program = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
            steps.append(([*program, code], shown))
    return steps


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if EXAMPLE.search(text)])
def test_the_examples_run(page, bench, tmp_path):
    if "\ncurl " in PAGES[page] and not shutil.which("curl"):
        pytest.skip("curl is absent")
    shutil.copytree(bench, tmp_path / "data" / "bench")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SFD_", "MLFLOW_"))}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment["OPENBLAS_NUM_THREADS"] = "1"
    options, address = {"cwd": tmp_path, "env": environment, "text": True}, "the bench is not up"
    with ExitStack() as servers:
        for (*program, code), shown in steps_of(page):
            if code.startswith("sfd serve"):  # it stays up, on a port that is surely free
                command = [*program, f"exec {code.strip()} --port 0"]
                server = subprocess.Popen(command, stdout=subprocess.PIPE, **options)
                servers.callback(servers.enter_context(server).terminate)
                output = server.stdout.readline()
                address = output.removeprefix("Bench: ").strip()
            else:
                command = [*program, code.replace("http://127.0.0.1:8000", address)]
                done = subprocess.run(command, capture_output=True, **options)
                assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
                output = done.stdout
            assert shows(output, shown), f"{code}\n{output}"


def test_the_terminal_shows_the_remarks_that_the_manual_promises():
    warning = "the RMS of x is 3 g, above its warning limit of 2"

    def line(probability, when=""):
        remarks = (Reason("warning", warning),)
        found = Assessment(1 - probability, {"chip": probability}, (), remarks, {"chip": when})
        return _details(asdict(decide(found, {"chip": 0.5}, 0.2)))

    assert line(0.1) == warning
    assert line(0.9) == f"chip (0.90) | {warning}"
    assert "from 24 to 26 s" in line(0.9, "from 24 to 26 s")


@pytest.mark.slow
def test_the_examples_in_docstrings_give_what_they_show(bench, tmp_path, monkeypatch):
    shutil.copytree(bench, tmp_path / "data" / "bench")
    monkeypatch.chdir(tmp_path)
    modules = pkgutil.walk_packages(sfd_core.__path__, "sfd_core.")
    results = [doctest.testmod(import_module(module.name)) for module in modules]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > len(sfd_core.__all__)


def test_the_documented_names_show_their_signatures():
    """Notebooks ask for them, and fail on a type that is imported for the type checker alone."""
    shown = re.findall(r"^from (sfd_core\S*) import (.*)", "\n".join(PAGES.values()), re.MULTILINE)
    shown.append(("sfd_core", ", ".join(sfd_core.__all__)))
    named = [getattr(import_module(m), name) for m, names in shown for name in names.split(", ")]
    methods = [method for each in named for _, method in inspect.getmembers(each)]
    functions = filter(inspect.isfunction, named + methods)
    signatures = {each.__qualname__: str(inspect.signature(each)) for each in functions}
    assert "FeatureTable" in signatures["Diagnoser.diagnose_table"]


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    prose = EXAMPLE.sub("", PAGES[page])
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
