"""Every problem of a data set, found in one pass: in its files, its labels and its drawing."""

from pathlib import Path

import pandas as pd

from sfd_core.data.cache import Cache, Progress
from sfd_core.data.dataset.check import problems_of_files
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.problem import Problem
from sfd_core.drawing.check import problems_of_drawing
from sfd_core.errors import DatasetError


def check_dataset(
    folder: str | Path, cache: Cache | None = None, progress: Progress | None = None
) -> list[Problem]:
    """The problems of the data set in `folder`, errors first."""
    try:
        dataset = Dataset.inspect(folder)
    except DatasetError as error:
        return [Problem("error", "", str(error), "Name a folder of recordings.")]
    return find_problems(dataset, survey(dataset, cache, progress), cache)


def find_problems(
    dataset: Dataset, recordings: pd.DataFrame, cache: Cache | None = None
) -> list[Problem]:
    """The problems of a data set, given its survey, errors first."""
    problems = problems_of_files(dataset, recordings)
    usable = recordings[recordings["problem"] == ""]
    labelled = usable[usable["faults"] != ""]
    if len(usable):
        problems += problems_of_drawing(dataset, usable if labelled.empty else labelled, cache)
    return sorted(problems, key=lambda each: ("error", "warning", "note").index(each.severity))
