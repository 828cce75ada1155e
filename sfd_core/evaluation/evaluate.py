"""A model's verdicts on labelled recordings, set against their labels."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sfd_core.data.cache import Cache, Progress
from sfd_core.data.dataset.splits import split_by_unit
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset, condition_columns
from sfd_core.data.labels.names import NORMAL, join_faults, parse_faults
from sfd_core.decision.scores import Scores, indicator, kinds, score, scores_by_kind, share
from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import DatasetError
from sfd_core.evaluation.rates import CONFIDENCE, Rate, percent, rate_over_units
from sfd_core.features.table import FeatureTable, extract_features

OUTCOMES = ("escape", "false reject", "wrong", "unknown", "invalid", "partial", "exact")
"""What can become of a recording, worst first."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The three tables have the same rows, one a recording."""

    diagnoser: Diagnoser
    predictions: pd.DataFrame
    """file, unit, group, faults, seen, verdict, predicted, outcome, exact, reason, deviation,
    findings (as text) and severity"""
    probabilities: pd.DataFrame
    """One column a fault of the model; NaN for an invalid measurement."""
    conditions: pd.DataFrame
    by_unit: bool
    """Whether the recordings name their units. If not, each counts as a unit of its own."""

    @cached_property
    def truth(self) -> pd.DataFrame:
        """Which label each recording has: "normal", the model's faults, then any untaught ones."""
        label_sets = [parse_faults(text) or (NORMAL,) for text in self.predictions["faults"]]
        known = [NORMAL, *self.diagnoser.faults]
        labels = known + sorted(set().union(*label_sets) - set(known))
        return pd.DataFrame(indicator(label_sets, labels), columns=labels)

    @cached_property
    def named(self) -> pd.DataFrame:
        """Which label each verdict names; `unknown` and `invalid` name none."""
        label_sets = [text.split("+") for text in self.predictions["predicted"]]
        labels = list(self.truth)
        return pd.DataFrame(indicator(label_sets, labels), columns=labels)

    @property
    def kinds(self) -> dict[str, np.ndarray]:
        """The rows of the single, simultaneous and all recordings."""
        return kinds(self.truth.to_numpy())

    def scores(self, rows: pd.Series | np.ndarray) -> Scores:
        return score(self.named[rows].to_numpy(), self.truth[rows].to_numpy())

    def escapes(self, rows: pd.Series | bool = True) -> Rate:
        """Faulty units that pass. An invalid measurement earns the model no credit."""
        judged = self.predictions["verdict"] != "invalid"
        faulty = self.predictions[~self.truth[NORMAL] & judged & rows]
        return rate_over_units(faulty["verdict"] == "pass", faulty["group"])

    def false_rejects(self, rows: pd.Series | bool = True) -> Rate:
        """Healthy units that do not pass, for whatever reason."""
        healthy = self.predictions[self.truth[NORMAL] & rows]
        return rate_over_units(healthy["verdict"] != "pass", healthy["group"])

    def calibration(self) -> pd.DataFrame:
        """Each fault probability given, in ten bins: their mean, how many came true, how many."""
        given = self.probabilities.dropna()
        pairs = pd.DataFrame(
            {
                "probability": given.to_numpy().ravel(),
                "observed": self.truth.loc[given.index, given.columns].to_numpy(float).ravel(),
            }
        )
        bins = pairs.groupby(np.minimum(pairs["probability"].to_numpy() * 10, 9).astype(int))
        return bins.mean().assign(count=bins.size())

    def unverified_combinations(self) -> list[str]:
        """Pairs of faults, and larger sets learnt or named, that no judged recording here has."""
        judged = self.predictions[self.predictions["verdict"] != "invalid"]
        possible = {*combinations(self.diagnoser.faults, 2), *self.diagnoser.label_sets}
        names = {join_faults(faults) for faults in possible} | set(judged["predicted"])
        return sorted(name for name in names - set(judged["faults"]) if "+" in name)

    def metrics(self) -> dict[str, float]:
        """Flat, with names that MLflow takes. What has nothing to count is left out."""
        verdicts, bins = self.predictions["verdict"], self.calibration()
        gaps = (bins["probability"] - bins["observed"]).abs()
        found = {
            "recordings": len(verdicts),
            "units": self.predictions["group"].nunique(),
            "unknown_rate": (verdicts == "unknown").mean(),
            "invalid_rate": (verdicts == "invalid").mean(),
            "calibration_error": share((gaps * bins["count"]).sum(), bins["count"].sum()),
        }
        for name, rate in ("escape", self.escapes()), ("false_reject", self.false_rejects()):
            found[f"{name}_rate"] = rate.value
            found[f"{name}_rate_low"], found[f"{name}_rate_high"] = rate.low, rate.high
        if folds := self.diagnoser.cross_validation:
            names = "escape_rate", "false_reject_rate", "f_measure", "units"
            found |= {f"out_of_fold/{name}": getattr(folds, name) for name in names}
        found |= scores_by_kind(self.named.to_numpy(), self.truth.to_numpy())
        return {name: float(value) for name, value in found.items() if not pd.isna(value)}

    def per_fault(self) -> pd.DataFrame:
        """For each label: the recordings that have it, and how well it is named."""
        rows = {}
        for label, present in self.truth.items():
            scores = score(self.named[[label]].to_numpy(), self.truth[[label]].to_numpy())
            rows[label] = {
                "recordings": present.sum(),
                "missed": (present & ~self.named[label]).sum(),
                "false_alarms": (~present & self.named[label]).sum(),
                "precision": scores.precision,
                "recall": scores.recall,
                "f_measure": scores.f_measure,
                "escape_rate": self.escapes(present).value,
            }
        return pd.DataFrame.from_dict(rows, orient="index")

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
        if self.predictions.empty:
            if out_of_fold := self._out_of_fold():
                return ["No recordings were held out for testing.", *out_of_fold]
            return ["No recordings were held out for testing, so the error rates are not known."]
        exact = ", ".join(
            f"{self.predictions['exact'][rows].sum():,} of {rows.sum():,} {words}"
            for kind, words in (("single", "healthy or single-fault"), ("simultaneous", "compound"))
            if (rows := self.kinds[kind]).any()
        )
        return [
            self._sentence(self.escapes(), "faulty", "would ship"),
            self._sentence(self.false_rejects(), "good", "would be rejected"),
            f"The verdict is exactly right for {exact} recordings.",
            *self._out_of_fold(),
            *self.caveats(),
        ]

    def caveats(self) -> list[str]:
        """What makes the figures less than they seem."""
        total, seen = len(self.predictions), self.predictions["seen"].sum()
        invalid = (self.predictions["verdict"] == "invalid").sum()
        untaught = list(self.truth)[1 + len(self.diagnoser.faults) :]
        untested = [fault for fault in self.diagnoser.faults if not self.truth[fault].any()]
        caveats = [
            seen
            and f"The model was trained or tuned on {seen:,} of these {total:,} recordings or "
            "their units, which flatters it.",
            not self.by_unit
            and "The recordings do not all name their unit, so each counts as one. If several come "
            "from one gearbox, new gearboxes may fare much worse than these figures say.",
            invalid and f"{invalid:,} of {total:,} measurements are invalid; none of them passes.",
            untaught and f"The model was never taught: {', '.join(untaught)}.",
            untested and f"No recording here tests: {', '.join(untested)}.",
        ]
        return [caveat for caveat in caveats if caveat and total]

    def _out_of_fold(self) -> list[str]:
        if not (folds := self.diagnoser.cross_validation):
            return []
        rates = {
            "faulty ones would ship": folds.escape_rate,
            "good ones would be rejected": folds.false_reject_rate,
        }
        known = [f"{percent(rate)} of the {fate}" for fate, rate in rates.items() if rate >= 0]
        units = f"all {folds.units:,} training units" if folds.units > 1 else "one training unit"
        return [f"Out of fold, over {units}, {' and '.join(known)}."]

    def _sentence(self, rate: Rate, state: str, fate: str) -> str:
        things = "units" if self.by_unit else "recordings"
        if not rate.units:
            return f"No {state} {things} were judged, so how many {fate} is not known."
        return (
            f"{round(rate.count, 2):,g} of {rate.units:,} {state} {things} {fate}: "
            f"{percent(rate.value)} ({percent(CONFIDENCE)} interval {rate.interval()})."
        )

    def to_frame(self) -> pd.DataFrame:
        """The predictions with a column `p(fault)` for each fault."""
        return self.predictions.join(self.probabilities.rename(columns="p({})".format))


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

    outcomes = list(map(_outcome, diagnoses, recordings["faults"]))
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
