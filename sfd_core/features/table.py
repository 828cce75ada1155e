"""The features of a whole data set, computed once for each content and stored as Parquet."""

import io
import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sfd_core.data.cache import Cache, Progress, Transient, cache_key
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.hashing import file_hash
from sfd_core.data.quality import prepare
from sfd_core.data.setup import Setup
from sfd_core.errors import DatasetError, RecordingError
from sfd_core.features.extractor import Extractor
from sfd_core.features.levels import combined
from sfd_core.features.schema import WINDOW_FACTS, Features
from sfd_core.storage import format1, format2
from sfd_core.storage.codec import decode, to_json
from sfd_core.storage.files import write_atomically

FORMAT = 3
_FEATURES, _PROBLEM = b"F", b"P"  # the first byte of a cached result
_CONTENT = ("signal_id", "channel_names", "channel_units", "sample_rate", "rpm")


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """Recordings with their features, and those that cannot be judged.

    Attributes
    ----------
    recordings : DataFrame
        One row a recording: `file`, `faults`, `unit`, `group`, `split` and its conditions.
    windows : list of Features
        The features of each of those rows, one row a window.
    rejected : DataFrame
        The recordings that cannot be judged, each with its `problem`.

    Examples
    --------
    >>> from sfd_core import train
    >>> _, features = train("data/bench")
    >>> set(features.split("test").recordings["split"])
    {'test'}
    >>> features.to_frame().filter(like="fuzzy entropy").shape[1]
    16
    """

    extractor: Extractor
    recordings: pd.DataFrame
    windows: list[Features]
    rejected: pd.DataFrame
    computed: int
    """How many of the recordings were not in the cache."""
    doubts: tuple[str, ...] = ()
    """What the training recordings could not confirm of the drawing."""

    def __len__(self) -> int:
        return len(self.recordings)

    @property
    def surveyed(self) -> pd.DataFrame:
        """The recordings, and after them the rejected ones."""
        return pd.concat([self.recordings, self.rejected], ignore_index=True)

    def select(self, chosen: Any) -> Self:
        """The recordings that a boolean mask chooses, without the rejected ones."""
        rows = np.flatnonzero(np.asarray(chosen, dtype=bool))
        return replace(
            self,
            recordings=self.recordings.iloc[rows].reset_index(drop=True),
            windows=[self.windows[row] for row in rows],
            rejected=self.rejected.iloc[:0],
        )

    def split(self, name: str) -> Self:
        """The recordings of "train", "val" or "test"."""
        rejected = self.rejected[self.rejected["split"] == name]
        return replace(self.select(self.recordings["split"] == name), rejected=rejected)

    def stack(self, most: int | None = None) -> tuple[Features, np.ndarray]:
        """All windows, or up to `most` spread over each recording, and each one's recording."""
        kept = [w[:: -(-len(w) // (most or len(w)))] for w in self.windows]
        owner = np.repeat(np.arange(len(kept)), [len(w) for w in kept])
        empty = self.extractor.unpack(np.empty(0, np.float32))
        return Features.concatenate([empty, *kept]), owner

    def to_frame(self) -> pd.DataFrame:
        """One row a window: its recording's labels, then each feature under its name."""
        features, owner = self.stack()
        labels = self.recordings.iloc[owner].reset_index(drop=True)
        values = pd.DataFrame(features.values, columns=[f.name for f in self.extractor.schema])
        return pd.concat([labels, pd.Series(features.rpm, name="measured rpm"), values], axis=1)

    def band_entropy(self) -> pd.DataFrame:
        """The mean entropy of each wavelet packet band, by label set and channel."""
        columns = self.extractor.schema.columns("entropy")
        means = pd.DataFrame([w.values[:, columns].mean(axis=0) for w in self.windows], dtype=float)
        bands = 2**self.extractor.level
        width = self.extractor.spec.sample_rate / 2 / bands
        rows = [
            (faults, i // bands + 1, i % bands * width, (i % bands + 1) * width, entropy)
            for faults, mean in means.groupby(self.recordings["faults"]).mean().iterrows()
            for i, entropy in enumerate(mean)
        ]
        return pd.DataFrame(rows, columns=["faults", "channel", "low_hz", "high_hz", "entropy"])

    def save(self, path: str | Path) -> None:
        values = pa.array([w.pack() for w in self.windows], pa.large_list(pa.float32()))
        table = pa.Table.from_pandas(self.recordings, preserve_index=False)
        about = {
            "sfd_format": str(FORMAT),
            "extractor": to_json(self.extractor),
            "rejected": self.rejected.to_parquet(index=False),
            "computed": str(self.computed),
            "doubts": json.dumps(self.doubts),
        }
        table = table.append_column("_features", values).replace_schema_metadata(about)
        with write_atomically(path) as draft:
            pq.write_table(table, draft, use_dictionary=False)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        table = pq.read_table(path)
        about = table.schema.metadata or {}
        if not 1 <= (version := int(about.get(b"sfd_format", 0))) <= FORMAT:
            raise DatasetError(f"{path} is no feature table that this version of sfd can read")
        tree, recordings = json.loads(about[b"extractor"]), table.drop_columns("_features")
        tree = format1.extractor(tree) if version == 1 else tree
        extractor = decode(format2.named(tree) if version <= 2 else tree)
        width, packed = len(extractor.schema), [row.values.to_numpy() for row in table["_features"]]
        if version == 1:
            packed = [format1.packed_features(each, width) for each in packed]
        if version < 3:
            packed = [_with_levels(each, extractor) for each in packed]
        return cls(
            extractor,
            recordings.to_pandas(),
            [extractor.unpack(each) for each in packed],
            pd.read_parquet(io.BytesIO(about[b"rejected"])),
            int(about[b"computed"]),
            tuple(json.loads(about.get(b"doubts", "[]"))),
        )


def extract_features(
    dataset: Dataset,
    recordings: pd.DataFrame,
    extractor: Extractor,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> FeatureTable:
    """The features of these surveyed recordings. One that cannot be judged is set aside."""
    recordings = recordings.reset_index(drop=True)
    if "split" not in recordings:
        recordings = recordings.assign(split="")
    readable = recordings[recordings["problem"] == ""]
    jobs = readable[["file", "sha256", *_CONTENT]].to_dict("records")
    # The range of speeds grows with the data, but matters only where a recording states none.
    speed = extractor.speed
    any_range = replace(speed, rpm_range=None) if speed and not speed.guessed else speed
    # Of dataset.toml only the tachometer still matters here, so a new [faults] line costs nothing.
    spec, tacho = replace(extractor.spec, setup=Setup()), extractor.spec.setup.tacho
    stated, unstated = (
        to_json([replace(extractor, spec=spec, speed=each), tacho]) for each in (any_range, speed)
    )
    keys = [
        cache_key(FORMAT, stated if job["rpm"] > 0 else unstated, [job[key] for key in _CONTENT])
        for job in jobs
    ]
    work = partial(_compute, replace(dataset, table=dataset.table.iloc[:0]), extractor)
    results, computed = (cache or Cache()).map(
        work, jobs, keys, stage="Computing features", progress=progress
    )
    problems = [result[1:].decode() if result[:1] == _PROBLEM else "" for result in results]
    recordings.loc[readable.index, "problem"] = problems
    usable = recordings["problem"] == ""
    windows = [
        extractor.unpack(np.frombuffer(result[1:], "<f4"))
        for result in results
        if result[:1] == _FEATURES
    ]
    kept = recordings[usable].reset_index(drop=True)
    return FeatureTable(extractor, kept, windows, recordings[~usable], computed)


def _with_levels(packed: np.ndarray, extractor: Extractor) -> np.ndarray:
    """Before format 3, the only levels were those of the family `overall`, if a table had it."""
    rows = packed.reshape(-1, len(extractor.schema) + WINDOW_FACTS)
    levels = np.full((len(rows), extractor.packed_width - rows.shape[1]), np.nan, np.float32)
    if len(columns := extractor.schema.columns("overall")):
        windows = rows[:, columns].reshape(len(rows), extractor.spec.n_channels, -1)
        levels[:] = combined(windows.astype(float)).ravel()
    return np.hstack([rows, levels])


def _compute(dataset: Dataset, extractor: Extractor, row: dict[str, Any]) -> bytes:
    try:
        recording = dataset.read(row)
        if file_hash(dataset.folder / row["file"]) != row["sha256"]:
            raise RecordingError("the file changed while it was being read")
    except RecordingError as error:
        return Transient(_PROBLEM + str(error).encode())
    try:
        features = extractor.extract(prepare(recording, extractor.spec))
    except RecordingError as error:
        return _PROBLEM + str(error).encode()
    return _FEATURES + features.pack().tobytes()
