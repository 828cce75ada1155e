"""The evaluation report: one HTML page that needs nothing else."""

import os
import shlex
from pathlib import Path
from subprocess import list2cmdline

import pandas as pd

from sfd_core.drivetrain.diagram import speed_heading
from sfd_core.evaluation import breakdowns, workings
from sfd_core.evaluation.evaluate import Evaluation
from sfd_core.evaluation.reports.figures import calibration_chart, threshold_charts
from sfd_core.evaluation.reports.pages import render
from sfd_core.features.table import FeatureTable

MAX_ROWS = 30
"""The most rows of any list of recordings or fault sets, which bounds the page's size."""
_FILES_IN_A_COMMAND = 3
_DIAGRAM_WIDTHS = {"desk": 100, "phone": 40}  # in letters


def render_report(
    evaluation: Evaluation,
    features: FeatureTable,
    *,
    title: str,
    simulated: bool,
    champion: Evaluation | None = None,
    decision: str = "",
    warning: str = "",
    folder: Path | None = None,
    model_file: Path | None = None,
) -> str:
    """The page for a model's `evaluation`; `features` holds all the splits that it was made from.

    `champion` is the reigning model on the same recordings, and `decision` what became of it.
    `warning` is the first line; by default, the one from the model's cross-validation. With the
    data set's `folder` and the `model_file`, the page gives the command that shows the evidence
    for its worst recordings.
    """
    diagnoser, mistakes = evaluation.diagnoser, breakdowns.mistakes(evaluation)
    folds, speeds = (
        diagnoser.cross_validation,
        workings.trained_speeds(diagnoser, features.recordings),
    )
    return render(
        "report.html",
        title=title,
        warning=warning or (folds.warning if folds else ""),
        simulated=simulated,
        model=diagnoser,
        evaluation=evaluation,
        metrics=evaluation.metrics(),
        splits=_split_sizes(pd.concat([features.recordings, features.split("test").rejected])),
        rejected=features.rejected,
        conditions=breakdowns.by_condition(evaluation),
        confusion=breakdowns.confusion(evaluation, MAX_ROWS),
        mistakes=mistakes,
        command=_evidence_command(mistakes["file"], folder, model_file),
        leanings=list(workings.leanings(diagnoser)),
        diagrams={k: workings.machine(diagnoser, speeds, v) for k, v in _DIAGRAM_WIDTHS.items()},
        speeds=list(map(speed_heading, speeds)),
        watches=list(workings.watches(diagnoser, speeds)),
        fixed_limits=list(workings.fixed_limits(diagnoser)),
        sparsity=workings.sparsity(diagnoser),
        near=breakdowns.NEAR,
        threshold_charts=threshold_charts(diagnoser),
        calibration_chart=calibration_chart(evaluation),
        entropy=_entropy_tables(features.band_entropy()),
        champion=champion,
        changed=breakdowns.changed_verdicts(evaluation, champion) if champion else None,
        decision=decision,
        max_rows=MAX_ROWS,
    )


def _evidence_command(files: pd.Series, folder: Path | None, model_file: Path | None) -> str:
    if not (folder and model_file):
        return ""
    paths = [str(folder.absolute() / file) for file in files.head(_FILES_IN_A_COMMAND)]
    words = ["sfd", "diagnose", *paths, "--model", str(model_file), "--report", "evidence.html"]
    return list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _split_sizes(recordings: pd.DataFrame) -> pd.DataFrame:
    compound = recordings["faults"].str.contains("+", regex=False)
    splits = recordings.assign(compound=compound).groupby("split")
    sizes = splits.agg(
        recordings=("file", "size"), units=("group", "nunique"), compounds=("compound", "sum")
    )
    return sizes.reindex(["train", "val", "test"], fill_value=0)


def _entropy_tables(entropy: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each channel, the mean entropy by class (rows) and band in Hz (columns)."""
    classes = breakdowns.in_reading_order(entropy["faults"].unique())
    shown = [name for name in classes if name][:MAX_ROWS]
    return {
        channel: rows.pivot_table("entropy", "faults", ["low_hz", "high_hz"]).reindex(shown)
        for channel, rows in entropy.groupby("channel", sort=False)
    }
