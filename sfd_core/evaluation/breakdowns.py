"""An evaluation cut in the ways that show where a model goes wrong."""

import numpy as np
import pandas as pd

from sfd_core.data.labels.names import NORMAL
from sfd_core.evaluation.evaluate import Evaluation

NEAR = 0.1
"""A missed fault is a near miss when its probability is at most this far below the threshold."""

_MAX_LEVELS = 12


def by_condition(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    """Scores at each level of each operating condition that varies."""
    tables = {}
    for name, values in evaluation.conditions.items():
        levels = _levels(values)
        if 1 < len(levels) <= _MAX_LEVELS + 1:
            tables[name] = pd.DataFrame(
                {
                    "level": level,
                    "recordings": rows.sum(),
                    "scores": evaluation.scores(rows),
                    "escapes": evaluation.escapes(rows),
                    "false_rejects": evaluation.false_rejects(rows),
                }
                for level, rows in levels.items()
            )
    return tables


def _levels(values: pd.Series) -> dict[str, pd.Series]:
    """The rows at each level. Many numbers are cut into quarters; many texts are no condition."""
    text = values.astype(object).fillna("").astype(str)
    given, numbers = (
        text != "",
        pd.to_numeric(text, errors="coerce").replace([np.inf, -np.inf], np.nan),
    )
    if numbers[given].notna().all():
        keys = (
            pd.qcut(numbers, 4, duplicates="drop") if numbers.nunique() > _MAX_LEVELS else numbers
        )
        levels = {
            " to ".join(f"{end:.12g}" for end in sorted({part.min(), part.max()})): keys == key
            for key, part in numbers.groupby(keys, observed=True)
        }
    elif text[given].nunique() <= _MAX_LEVELS:
        levels = {level: text == level for level in sorted(set(text[given]))}
    else:
        return {}
    return levels if given.all() else {**levels, "not given": ~given}


def in_reading_order(label_sets: pd.Index) -> list[str]:
    """Normal, then single faults, then ever larger sets."""
    return sorted(label_sets, key=lambda text: (text != NORMAL, text.count("+"), text))


def confusion(evaluation: Evaluation, limit: int) -> pd.DataFrame:
    """Recordings by true fault set (rows) and verdict (columns), for the `limit` worst sets.

    The columns are the same sets, then "other set", "unknown" and "invalid". The last column,
    "others", counts the three commonest of those other sets by name.
    """
    predictions = evaluation.predictions
    errors = (~predictions["exact"]).groupby(predictions["faults"]).sum()
    sets = in_reading_order(errors.nlargest(limit).index)
    rows = []
    for faults in sets:
        own = predictions[predictions["faults"] == faults]
        named = own["predicted"].value_counts().drop("", errors="ignore")
        others = named.drop(sets, errors="ignore")
        counts = [*named.reindex(sets, fill_value=0), others.sum()]
        counts += [(own["verdict"] == verdict).sum() for verdict in ("unknown", "invalid")]
        rows.append({"counts": counts, "total": len(own), "others": others.head(3).to_dict()})
    return pd.DataFrame(rows, index=sets)


def mistakes(evaluation: Evaluation) -> pd.DataFrame:
    """The recordings that are not exactly right, worst first: by outcome, then by how sure it was.

    `missed` and `added` map faults to their probabilities; `near` says that only near misses
    stand between the verdict and the truth.
    """
    faults, wrong = list(evaluation.probabilities), ~evaluation.predictions["exact"]
    probability = evaluation.probabilities[wrong].to_numpy()
    truth, named = (
        each.loc[wrong, faults].to_numpy(bool) for each in (evaluation.truth, evaluation.named)
    )
    margin = probability - [evaluation.diagnoser.thresholds[fault] for fault in faults]
    missed, added = truth & ~named & np.isfinite(margin), named & ~truth
    error = np.where(missed | added, np.abs(margin), 0).max(axis=1, initial=0)
    taught = evaluation.truth[wrong].sum(axis=1) == truth.sum(axis=1)

    def by_name(chosen: np.ndarray) -> list[dict[str, float]]:
        return [
            {faults[i]: row[i] for i in np.flatnonzero(mask)}
            for row, mask in zip(probability, chosen, strict=True)
        ]

    table = evaluation.predictions[wrong].assign(
        missed=by_name(missed),
        added=by_name(added),
        error=error,
        near=taught & missed.any(axis=1) & ~added.any(axis=1) & (error <= NEAR),
    )
    return table.sort_values(["outcome", "error"], ascending=[True, False], kind="stable")


def changed_verdicts(evaluation: Evaluation, other: Evaluation) -> pd.DataFrame:
    """The recordings that two models judge differently; the second's columns end in `_other`."""
    columns = ["file", "verdict", "predicted", "exact"]
    both = evaluation.predictions.merge(
        other.predictions[columns], on="file", suffixes=("", "_other")
    )
    differ = (both["verdict"] != both["verdict_other"]) | (
        both["predicted"] != both["predicted_other"]
    )
    return both[differ].sort_values("outcome", kind="stable")
