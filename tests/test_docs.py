"""The manual's `python` and `sh` examples run, page by page, and its links lead somewhere."""

import doctest
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import sfd_core
from sfd_core.data.simulation.final_drive import write_dataset

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "bench"
    return write_dataset(folder, units=6, compound_units=3, seconds=0.6)


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if EXAMPLE.search(text)])
def test_the_examples_run(page, bench, tmp_path):
    shutil.copytree(bench, tmp_path / "data" / "bench")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SFD_", "MLFLOW_"))}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment["OPENBLAS_NUM_THREADS"] = "1"
    steps = []
    for language, code in EXAMPLE.findall(PAGES[page]):
        if language == "python" and steps and steps[-1][0] == sys.executable:
            steps[-1][-1] += code  # neighbouring Python examples share their variables
        else:
            steps.append(
                [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
            )
    for step in steps:
        done = subprocess.run(step, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{step[-1]}\n{done.stdout}\n{done.stderr}"


def test_the_examples_in_docstrings_give_what_they_show(bench, tmp_path, monkeypatch):
    shutil.copytree(bench, tmp_path / "data" / "bench")
    monkeypatch.chdir(tmp_path)
    modules = pkgutil.walk_packages(sfd_core.__path__, "sfd_core.")
    results = [doctest.testmod(import_module(module.name)) for module in modules]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > len(sfd_core.__all__)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    prose = EXAMPLE.sub("", PAGES[page])
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
