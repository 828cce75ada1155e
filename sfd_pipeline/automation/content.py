"""What the sensor and the schedule find in a data set's folder."""

import time
from dataclasses import dataclass
from pathlib import Path

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset.folder import dataset_files
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.errors import SfdError
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.store.fingerprints import (
    arrival_time,
    problems_fingerprint,
    training_fingerprint,
    unlabelled_fingerprint,
)

PATIENCE_SECONDS = 300
"""For this long, a file that cannot be used is taken to be half written."""


@dataclass(frozen=True)
class Content:
    """The folder's fingerprints."""

    training: str
    problems: str
    unlabelled: list[str]
    """Two: of all unlabelled recordings, and of those that are not half written."""
    half_written: dict[str, str]
    """Their labels, by file."""
    limits: str = ""

    @classmethod
    def of(cls, folder: Path, cache: Cache) -> Content:
        try:
            dataset = Dataset.inspect(folder)
            recordings = survey(dataset, cache)
        except SfdError as error:  # a run will fail with it, where the user sees it
            return cls("", cache_key(str(error))[:16], [""], {})
        broken = recordings[recordings["problem"] != ""]
        ages = [abs(time.time() - arrival_time(folder / file)) for file in broken["file"]]
        young = broken.loc[[age < PATIENCE_SECONDS for age in ages]]
        return cls(
            training_fingerprint(dataset, recordings),
            problems_fingerprint(dataset, recordings),
            [unlabelled_fingerprint(each) for each in (recordings, recordings.drop(young.index))],
            dict(zip(young["file"], young["faults"], strict=True)),
            str(dataset.setup.limits),
        )


def listing(folder: Path) -> str:
    """Changes whenever a file may have; no file is opened."""
    stamps = [
        (file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
        for file, stat in dataset_files(folder).items()
    ]
    # With the code's version, an upgrade does not trust the fingerprints in the sensor's cursor.
    return cache_key(CODE_VERSION, str(folder), stamps)[:16]
