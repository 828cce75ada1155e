"""The yardsticks in ../shared: independent simulated rigs, and the PHM 2009 recordings."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import ROOT, WORK
from sfd_core.data.cache import Cache
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset

SHARED = ROOT.parent / "shared"
CACHE = Cache(WORK / "accuracy")
PHM = [SHARED / "data" / "phm09" / train for train in ("spur", "helical")]
NEW_COMPOUNDS = (
    ("broken_tooth", "hard_point"),
    ("broken_tooth", "burr"),
    ("crack", "misalignment"),
    ("gear_error", "misalignment"),
    ("broken_tooth", "gear_error"),
    ("burr", "gear_error", "hard_point"),
    ("broken_tooth", "crack", "gear_error", "misalignment"),
)


def rig(number: int, compounds: tuple[tuple[str, ...], ...] = ()) -> Path:
    """The folder of a rig, written on first use; `compounds` replaces the usual five."""
    folder = WORK / "accuracy" / f"rig{number}{'-new' if compounds else ''}"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        script = f"import make_rig as m; m.COMPOUNDS = {compounds!r} or m.COMPOUNDS; m.main()"
        command = [sys.executable, "-B", "-c", script, str(folder), "--rig", str(number)]
        subprocess.run(command, cwd=SHARED / "tools", check=True)
        (folder / "done").touch()
    return folder


def surveyed(folder: Path, *, bare: bool = False) -> tuple[Dataset, pd.DataFrame]:
    """A data set and its survey; `bare` hides its gear pairs and speeds."""
    dataset = Dataset.open(folder)
    if bare:
        setup, table = replace(dataset.setup, gear_pairs=()), dataset.table.assign(rpm=np.nan)
        dataset = replace(dataset, setup=setup, table=table)
    return dataset, survey(dataset, CACHE)
