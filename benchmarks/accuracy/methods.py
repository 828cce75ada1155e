"""Each method as a function from training and test recordings to named fault sets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.accuracy.data import CACHE
from benchmarks.peers import run_peer
from sfd_core.data.dataset.splits import SplitPlan, assign_splits
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.labels.names import NORMAL, join_faults, parse_faults
from sfd_core.features.table import extract_features
from sfd_core.labelling.scores import indicator
from sfd_core.settings import Settings
from sfd_core.training import build_features, fit_models, tune_thresholds


class Rows(NamedTuple):
    dataset: Dataset
    survey: pd.DataFrame

    def where(self, chosen: pd.Series) -> Rows:
        return Rows(self.dataset, self.survey[chosen].reset_index(drop=True))


type Method = Callable[[Rows, Rows, Rows | None], list[str]]
"""From training, test and perhaps tuning rows: a label, "unknown" or "invalid" a test row."""


def product(settings: Settings) -> Method:
    """The product. Only the papers' presets, which need one, are given the tuning set."""

    def method(train: Rows, test: Rows, tune: Rows | None) -> list[str]:
        needs_tuning = settings.split.val > 0
        rows = train.survey.assign(split="train")
        if needs_tuning and tune is None:
            plan = SplitPlan(settings.split.val, 0)
            rows["split"], _ = assign_splits(train.survey, plan, settings.seed)
        table = build_features(train.dataset, rows, settings, CACHE)
        tuning = table.split("val")
        if needs_tuning and tune is not None:
            tuning = extract_features(*tune, table.extractor, CACHE)
        tested = extract_features(*test, table.extractor, CACHE)
        model = tune_thresholds(fit_models(table.split("train"), settings), tuning)
        found = dict(zip(tested.recordings["file"], model.diagnose_table(tested), strict=True))
        named = {
            file: join_faults(tuple(d.faults)) if d.verdict in ("pass", "faults") else d.verdict
            for file, d in found.items()
        }
        return [named.get(file, "invalid") for file in test.survey["file"]]

    return method


def minirocket(train: Rows, test: Rows, tune: Rows | None) -> list[str]:
    """One ridge a fault where only single faults were recorded, else the best label set."""

    def signals(rows: Rows) -> np.ndarray:
        both = np.array([rows.dataset.read(row).samples[:2] for row in rows.survey.itertuples()])
        return (both - both.mean(axis=-1, keepdims=True)).astype(np.float32)

    classes = sorted(set(train.survey["faults"]))
    labels = indicator(([text] for text in train.survey["faults"]), classes).astype(int)
    arrays = {"train": signals(train), "labels": labels, "test": signals(test)}
    scores = run_peer("benchmarks.accuracy.rocket", "classify", **arrays)["scores"]
    if any(len(parse_faults(text)) > 1 for text in classes):
        return [classes[best] for best in scores.argmax(axis=1)]
    chosen = (scores > 0) | (scores == scores.max(axis=1, keepdims=True))
    return [
        join_faults(tuple(name for name in np.array(classes)[row].tolist() if name != NORMAL))
        for row in chosen
    ]
