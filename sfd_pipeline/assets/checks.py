"""Asset checks. Bad data and leakage stop a run; drift only warns."""

from collections.abc import Iterator

import dagster as dg
import pandas as pd

from sfd_core.data.dataset.splits import leaks, split_by_unit
from sfd_core.data.labels.names import NORMAL
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import DatasetError, ModelError
from sfd_pipeline.assets.data import raw_signals, wpt_entropy_features
from sfd_pipeline.assets.diagnoses import diagnoses
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import rounded, table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.store.fingerprints import arrival_time
from sfd_pipeline.store.verdicts import verdicts

MOST_RECENT, FEWEST_RECENT = 20, 5
_WARN, _ERROR = dg.AssetCheckSeverity.WARN, dg.AssetCheckSeverity.ERROR


_QUALITY = dg.AssetCheckSpec(
    "data_quality",
    asset=raw_signals,
    blocking=True,
    description="What `sfd check` lists. An error stops the run; an unreadable file is left out.",
)


@dg.multi_asset_check(specs=[_QUALITY])  # which, unlike asset_check, may yield and then raise
def data_quality(reader: dg.ResourceParam[DatasetReader]) -> Iterator[dg.AssetCheckResult]:
    problems = reader.problems
    errors, warnings = (sum(p.severity == s for p in problems) for s in ("error", "warning"))
    yield dg.AssetCheckResult(
        passed=not (errors or warnings),
        severity=_ERROR if errors else _WARN,
        # Dagster reads a description as Markdown, so users' text is in the table only.
        description=f"Errors: {errors}. Warnings: {warnings}.",
        metadata={"problems": table(pd.DataFrame(problems))} if problems else {},
    )
    if errors:  # Dagster would stop the run without saying why
        with plain_failures():
            raise DatasetError(reader.errors)


@dg.asset_check(asset=raw_signals, blocking=True)
def no_split_leakage(raw_signals: pd.DataFrame) -> dg.AssetCheckResult:
    """No unit, and no signal under two names, lies in two splits."""
    found = leaks(raw_signals)
    return dg.AssetCheckResult(
        passed=not found,
        metadata={"split_by_unit": split_by_unit(raw_signals), "leaks": "\n".join(found[:20])},
    )


@dg.asset_check(asset=wpt_entropy_features)
def no_drift_in_labelled(
    run: dg.ResourceParam[ActiveRun], reader: dg.ResourceParam[DatasetReader]
) -> dg.AssetCheckResult:
    """Healthy recordings that are new to the champion still lie near its baseline."""
    if not (champion := _usable_champion(run)):
        return dg.AssetCheckResult(passed=True, metadata={"recordings": 0})
    healthy = reader.survey[reader.survey["faults"] == NORMAL]
    return _drift(reader, champion, healthy[~champion.has_seen(healthy)])


@dg.asset_check(asset=diagnoses)
def no_drift_in_unlabelled(
    run: dg.ResourceParam[ActiveRun], reader: dg.ResourceParam[DatasetReader]
) -> dg.AssetCheckResult:
    """Unlabelled recordings in which no fault is found still lie near the champion's baseline."""
    if not (champion := _usable_champion(run)):
        return dg.AssetCheckResult(passed=True, metadata={"recordings": 0})
    return _drift(reader, champion, reader.unlabelled())


def _usable_champion(run: ActiveRun) -> Diagnoser | None:
    version = run.registry.champion()
    try:
        return run.registry.load(version) if version else None
    except ModelError:
        return None


def _drift(
    reader: DatasetReader, champion: Diagnoser, recordings: pd.DataFrame
) -> dg.AssetCheckResult:
    """Warn once the latest arrivals are half the way from the usual deviation to its limit."""
    usable = recordings[recordings["problem"] == ""]
    arrivals = usable["file"].map(lambda file: arrival_time(reader.store.folder / file))
    recent = usable.loc[arrivals.sort_values().index[-MOST_RECENT:]]
    judged = verdicts(champion, reader.features(recent, champion))
    labelled = set(recent["file"][recent["faults"] != ""])
    healthy = [
        entry for entry in judged if entry.file in labelled or not (entry.faults or entry.findings)
    ]
    deviations = pd.Series([entry.deviation for entry in healthy], dtype=float).dropna()
    if len(deviations) < FEWEST_RECENT:
        return dg.AssetCheckResult(passed=True, metadata={"recordings": len(deviations)})
    typical = champion.inspector.spectrum.typical
    median, limit = float(deviations.median()), (typical + 1) / 2
    levels = {
        "median_deviation": median,
        "in_training": typical,
        "warns_above": limit,
    }
    metadata = {"recordings": len(deviations), **rounded(levels)}
    return dg.AssetCheckResult(passed=median <= limit, severity=_WARN, metadata=metadata)
