"""Digests of a data set's content, which tell a change that matters from one that does not."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from sfd_core.data.cache import cache_key
from sfd_core.data.dataset.survey import fingerprint
from sfd_core.data.dataset.table import Dataset


def training_fingerprint(dataset: Dataset, recordings: pd.DataFrame) -> str:
    """Changes when a training could come out differently; `recordings` is the survey."""
    usable = recordings[(recordings["faults"] != "") & (recordings["problem"] == "")]
    return cache_key(replace(dataset.setup, limits=None), _fingerprint(usable))[:16]


def problems_fingerprint(dataset: Dataset, recordings: pd.DataFrame) -> str:
    """Changes with the mistakes in the labels, such as a line whose file does not exist."""
    unusable = recordings[(recordings["faults"] != "") & (recordings["problem"] != "")]
    return cache_key(dataset.problems, unusable[["file", "problem"]].to_numpy().tolist())[:16]


def unlabelled_fingerprint(recordings: pd.DataFrame) -> str:
    return _fingerprint(recordings[recordings["faults"] == ""])


def _fingerprint(recordings: pd.DataFrame) -> str:
    # A group is named after its first file, so an unrelated recording can change the name.
    return fingerprint(recordings.drop(columns="group"))


def arrival_time(path: Path) -> float:
    """When the file came or last changed, even if copied with an old date; 0 if it is gone."""
    try:
        stat = path.stat()
    except OSError, ValueError:
        return 0
    return max(stat.st_mtime, stat.st_ctime)
