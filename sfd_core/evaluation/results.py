"""The rates and scores that follow from verdicts on labelled recordings."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from sfd_core.data.labels.names import NORMAL, join_faults, parse_faults
from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.rates import Rate, rate_over_units
from sfd_core.labelling.scores import Scores, indicator, kinds, score, scores_by_kind, share


@dataclass(frozen=True, eq=False)
class Results:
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

    def to_frame(self) -> pd.DataFrame:
        """The predictions with a column `p(fault)` for each fault."""
        return self.predictions.join(self.probabilities.rename(columns="p({})".format))
