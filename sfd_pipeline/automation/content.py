"""What a data set holds, as digests that tell a change that matters from one that does not."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset.folder import dataset_files
from sfd_core.data.dataset.survey import fingerprint, survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.errors import SfdError

PATIENCE_SECONDS = 300
"""For this long, a file that cannot be used is taken to be half written."""


@dataclass(frozen=True)
class Content:
    trainable: str
    unlabelled: list[str] = field(default_factory=list)
    """Two digests: of all unlabelled recordings, and of those that are not half written."""
    half_written: dict[str, str] = field(default_factory=dict)
    """Their labels, by file."""

    @classmethod
    def of(cls, folder: Path, cache: Cache) -> "Content":
        try:
            dataset = Dataset.open(folder)
            recordings = survey(dataset, cache)
        except SfdError as error:  # a run will fail with it, where it is seen
            return cls(cache_key(str(error))[:16])
        broken = recordings[recordings["problem"] != ""]
        ages = [abs(time.time() - arrival(folder / file)) for file in broken["file"]]
        young = broken.loc[[age < PATIENCE_SECONDS for age in ages]]
        return cls(
            trainable_content(dataset, recordings),
            [unlabelled_content(recordings), unlabelled_content(recordings.drop(young.index))],
            dict(zip(young["file"], young["faults"], strict=True)),
        )


def listing(folder: Path) -> str:
    """Changes whenever a file may have; no file is opened."""
    stamps = [
        (file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
        for file, stat in dataset_files(folder).items()
    ]
    return cache_key(str(folder), stamps)[:16]


def arrival(path: Path) -> float:
    """When the file came or last changed, even if copied with an old date; 0 if it is gone."""
    try:
        stat = path.stat()
    except (OSError, ValueError):
        return 0
    return max(stat.st_mtime, stat.st_ctime)


def trainable_content(dataset: Dataset, recordings: pd.DataFrame) -> str:
    """Changes when a training could come out differently; `recordings` is the survey."""
    usable = recordings[(recordings["faults"] != "") & (recordings["problem"] == "")]
    return cache_key(dataset.setup, _fingerprint(usable))[:16]


def unlabelled_content(recordings: pd.DataFrame) -> str:
    return _fingerprint(recordings[recordings["faults"] == ""])


def _fingerprint(recordings: pd.DataFrame) -> str:
    return fingerprint(recordings.drop(columns="group"))  # other recordings can rename a group
