"""A model's verdicts on labelled recordings, set against their labels."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sfd_core.data.cache import Cache, Progress
from sfd_core.data.dataset.splits import split_by_unit
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset, condition_columns
from sfd_core.data.labels.names import join_faults, parse_faults
from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import DatasetError
from sfd_core.evaluation import wording
from sfd_core.evaluation.results import Results
from sfd_core.features.table import FeatureTable, extract_features

OUTCOMES = ("escape", "false reject", "wrong", "unknown", "invalid", "partial", "exact")
"""What can become of a recording, worst first."""


class Evaluation(Results):
    """Results that can put themselves into words."""

    def summary(self) -> dict[str, Any]:
        """The metrics and what qualifies them, ready for JSON."""
        per_fault = self.per_fault().astype(object)
        return {
            "model_id": self.diagnoser.model_id,
            **self.metrics(),
            "recordings": len(self.predictions),
            "units": self.predictions["group"].nunique(),
            "seen": int(self.predictions["seen"].sum()),
            "split_by_unit": self.by_unit,
            "per_fault": per_fault.where(per_fault.notna(), None).to_dict("index"),
            "unverified_combinations": self.unverified_combinations(),
            "headline": self.headline(),
        }

    def headline(self) -> list[str]:
        """The answer in a few sentences, then the caveats."""
        return wording.answer(self) + self.caveats()

    def caveats(self) -> list[str]:
        """What makes the figures less than they seem."""
        return wording.caveats(self)


def evaluate(diagnoser: Diagnoser, table: FeatureTable) -> Evaluation:
    """Judge labelled recordings, and set the verdicts against the labels.

    Parameters
    ----------
    diagnoser : Diagnoser
    table : FeatureTable
        Computed by this model's extractor. The recordings that it rejected count as `invalid`.

    Returns
    -------
    Evaluation
        With `headline()`, `metrics()`, `per_fault()` and `to_frame()`.

    Examples
    --------
    >>> from sfd_core import train
    >>> model, features = train("data/bench")
    >>> evaluate(model, features.split("test")).metrics()["escape_rate"]
    0.0
    """
    diagnoses = diagnoser.diagnose_table(table)
    diagnoses += map(Diagnosis.invalid, table.rejected["problem"])
    recordings = table.surveyed
    labelled = (recordings["faults"] != "").to_numpy()
    diagnoses = [diagnosis for diagnosis, keep in zip(diagnoses, labelled, strict=True) if keep]
    recordings = recordings[labelled].reset_index(drop=True)

    outcomes = list(map(_outcome, diagnoses, recordings["faults"], strict=True))
    predictions = recordings[["file", "unit", "group", "faults"]].assign(
        seen=diagnoser.has_seen(recordings),
        verdict=[diagnosis.verdict for diagnosis in diagnoses],
        predicted=[
            join_faults(tuple(each.faults)) if each.verdict in ("pass", "faults") else ""
            for each in diagnoses
        ],
        outcome=pd.Categorical(outcomes, OUTCOMES, ordered=True),
        exact=np.array([outcome == "exact" for outcome in outcomes], dtype=bool),
        reason=[diagnosis.reason for diagnosis in diagnoses],
        deviation=np.array([diagnosis.deviation for diagnosis in diagnoses], dtype=float),
        findings=[
            ", ".join(f"{found.part} {found.severity:.1f} dB" for found in diagnosis.findings)
            for diagnosis in diagnoses
        ],
        severity=np.array([diagnosis.severity for diagnosis in diagnoses], dtype=float),
    )
    probabilities = pd.DataFrame(
        [diagnosis.probabilities for diagnosis in diagnoses],
        columns=list(diagnoser.faults),
        dtype=float,
    )
    conditions = recordings[["rpm", *condition_columns(recordings)]]
    by_unit = split_by_unit(recordings.assign(problem=""))  # the invalid ones are counted too
    return Evaluation(diagnoser, predictions, probabilities, conditions, by_unit)


def evaluate_dataset(
    diagnoser: Diagnoser,
    folder: str | Path,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Judge every labelled recording of the data set in `folder`."""
    dataset = Dataset.open(folder)
    recordings = survey(dataset, cache, progress)
    labelled = recordings[recordings["faults"] != ""]
    if labelled.empty:
        raise DatasetError(f"{folder} has no labelled recordings to score a model on.")
    table = extract_features(dataset, labelled, diagnoser.extractor, cache, progress)
    return evaluate(diagnoser, table)


def _outcome(diagnosis: Diagnosis, faults: str) -> str:
    true, named = set(parse_faults(faults)), set(diagnosis.faults)
    if diagnosis.verdict == "pass":
        return "escape" if true else "exact"
    if diagnosis.verdict == "invalid":
        return "invalid"
    if not true:
        return "false reject"
    if diagnosis.verdict == "unknown":
        return "unknown"
    return "exact" if named == true else "partial" if named & true else "wrong"
