"""One look at every recording of a data set: what it holds, and whether it can be used."""

import hashlib
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sfd_core.data.cache import Cache, Progress, Transient, cache_key
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.formats import extension
from sfd_core.data.hashing import file_hash, file_hashes
from sfd_core.data.quality import SignalSpec
from sfd_core.data.readers import read_recording
from sfd_core.data.setup import Setup
from sfd_core.data.signal.defects import channel_defect
from sfd_core.errors import DatasetError, RecordingError

FORMAT = 2  # raise it when a reader or a quality test would give another answer


class _Job(NamedTuple):
    path: Path
    sha256: str
    setup: Setup


class _Facts(NamedTuple):
    """What one file holds; all of it is plain JSON. An unreadable file has only its `problem`."""

    problem: str
    signal_id: str = ""
    n_samples: int = 0
    sample_rate: float = math.nan
    names: Any = ()
    units: Any = ()
    defects: Any = ()
    fix: str = RecordingError.fix
    time: str = ""


def survey(
    dataset: Dataset, cache: Cache | None = None, progress: Progress | None = None
) -> pd.DataFrame:
    """The data set's table, with what was found in each file.

    It adds sha256; signal_id, a digest of the decoded samples; n_channels and n_samples;
    channel_names and channel_units, as JSON lists; problem, "" or why the recording is unusable,
    with its fix; and group, shared by recordings of one unit or one signal.
    sample_rate becomes the actual rate, and time the file's own where the data set gives none.
    """
    cache, setup, table = cache or Cache(), dataset.setup, dataset.table
    paths = [dataset.folder / file for file in table["file"].tolist()]
    hashes = file_hashes(paths, cache)
    rates, reading = table["sample_rate"].fillna(0).tolist(), setup.for_reading()
    setups = {rate: replace(reading, sample_rate=rate or setup.sample_rate) for rate in set(rates)}
    jobs = list(map(_Job, paths, hashes, (setups[rate] for rate in rates), strict=True))
    keys = [_key(job) for job in jobs]
    results, _ = cache.map(_examine, jobs, keys, stage="Reading recordings", progress=progress)
    facts = [_Facts(*json.loads(result)) for result in results]
    found = table.assign(
        time=pd.Series(
            [given or fact.time for given, fact in zip(table["time"], facts, strict=True)],
            dtype=str,
        ),
        sha256=pd.Series(hashes, dtype=str),
        signal_id=pd.Series([fact.signal_id for fact in facts], dtype=str),
        n_channels=pd.Series([len(fact.names) for fact in facts], dtype=int),
        n_samples=pd.Series([fact.n_samples for fact in facts], dtype=int),
        sample_rate=pd.Series([fact.sample_rate for fact in facts], dtype=float),
        channel_names=pd.Series([json.dumps(fact.names) for fact in facts], dtype=str),
        channel_units=pd.Series([json.dumps(fact.units) for fact in facts], dtype=str),
    )
    problems = _problems(setup, found, facts)
    return found.assign(
        problem=pd.Series([message for message, _ in problems], dtype=str),
        fix=pd.Series([fix for _, fix in problems], dtype=str),
        group=pd.Series(link_groups(found), dtype=str),
    )


def fingerprint(recordings: pd.DataFrame) -> str:
    """A digest of a survey: it changes with any recording's name, content, label or condition."""
    text = recordings.sort_values("file").to_csv(index=False, lineterminator="\n")
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _key(job: _Job) -> str:
    name = job.path.name if job.setup.variable else extension(job.path.name)  # for `{stem}`
    return cache_key("survey", FORMAT, job.sha256 or job.path, name, job.setup)


def _examine(job: _Job) -> bytes:
    try:
        recording = read_recording(job.path, setup=job.setup, compact=True)
        if not job.sha256 or file_hash(job.path) != job.sha256:
            raise RecordingError("the file changed while it was being read")
    except RecordingError as error:  # the cause may be a lock or the network, and pass
        reason = str(error).removeprefix(f"{job.path.name}: ")
        return Transient(json.dumps(_Facts(reason, fix=error.fix)).encode())
    digest = hashlib.sha256()
    with np.errstate(over="ignore", invalid="ignore"):
        for channel in recording.samples:  # in single precision, so that a copy as text matches
            digest.update(np.ascontiguousarray(channel, "<f4").data)
    blank = ("",) * len(recording.samples)
    facts = _Facts(
        recording.defect,
        digest.hexdigest()[:32],
        recording.samples.shape[1],
        recording.sample_rate,
        recording.channel_names or blank,
        recording.units or blank,
        [channel_defect(channel) for channel in recording.samples],
        time=recording.time.isoformat() if recording.time else "",
    )
    return json.dumps(facts).encode()


def _problems(setup: Setup, found: pd.DataFrame, facts: list[_Facts]) -> list[tuple[str, str]]:
    """Each recording's problem and its fix, judged against the usual labelled recording."""
    labelled = found[(found["faults"] != "") & (found["n_channels"] > 0)]
    try:
        spec = SignalSpec.from_survey(setup, found if labelled.empty else labelled)
    except DatasetError as error:
        return [(fact.problem or str(error), fact.fix) for fact in facts]

    def problem(fact: _Facts) -> tuple[str, str]:
        try:
            spec.length_at_rate(fact.n_samples, fact.sample_rate)
            spec.admit(fact.names, fact.units, fact.defects.__getitem__)
        except RecordingError as error:
            return str(error), error.fix
        return "", ""

    return [(fact.problem, fact.fix) if fact.problem else problem(fact) for fact in facts]


def link_groups(found: pd.DataFrame) -> list[str]:
    """For each recording, the first file among all that a unit or a signal links it to."""
    if found.empty:
        return []
    rows = pd.Series(np.arange(len(found)), found.index)
    # Each recording has an edge to the first one of its unit, and to the first of its signal.
    firsts = [
        rows.groupby(found[name]).transform("first").where(found[name] != "", rows)
        for name in ("unit", "signal_id")
    ]
    edges = np.tile(rows, 2), np.concatenate(firsts)
    graph = coo_array((np.ones(2 * len(rows)), edges), shape=(len(rows), len(rows)))
    _, component = connected_components(graph, directed=False)
    return found["file"].groupby(component).transform("first").tolist()
