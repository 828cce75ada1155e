"""Which data set a folder holds. A data set is known by its recordings, wherever they lie."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import count
from os.path import isfile, normcase
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.hashing import file_hashes

if TYPE_CHECKING:
    import pandas as pd

_SAMPLED_FILES = 8
"""Enough to recognise a folder, and few enough to check before every diagnosis."""
_LEAST_SHARE = 0.5
"""Of a data set's recordings that another folder must hold to be that data set. Two different
data sets may well share a few reference recordings."""


class KnownRecording(NamedTuple):
    file: str
    sha256: str
    signal_id: str


class Known(Protocol):
    """A data set that has been run."""

    @property
    def folder(self) -> Path: ...
    @property
    def recordings(self) -> list[KnownRecording]: ...
    @property
    def cache(self) -> Cache: ...
    def came_with_home(self) -> bool: ...


def name_for(folder: Path, taken: Collection[str] = ()) -> str:
    """The name of a new data set; it is safe in a path, a URI and an MLflow filter."""
    plain = unicodedata.normalize("NFKD", folder.name.lower()).encode("ascii", "ignore")
    words = "-".join(re.findall("[a-z0-9]+", plain.decode()))[:40] or "data"
    base = f"{words}-{cache_key(normcase(folder))[:8]}"
    names = (base if number == 1 else f"{base}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def lies_in(store: Known, folder: Path) -> bool:
    """A quick test: whether most of a sample of its files are in `folder`, unchanged."""
    known = store.recordings
    sample = known[:: len(known) // _SAMPLED_FILES + 1]
    present = {folder / each.file: each.sha256 for each in sample if isfile(folder / each.file)}  # noqa: PTH113 (never raises)
    if len(present) <= len(sample) / 2:
        return False
    hashes = file_hashes(present, store.cache)
    return sum(map(str.__eq__, hashes, present.values(), strict=True)) > len(sample) / 2


def recognise[Store: Known](stores: Sequence[Store], folder: Path) -> Store | None:
    """The one of `stores`, which come latest last, that `folder` holds; None for a new data set."""
    here = [store for store in reversed(stores) if store.folder == folder]
    if found := next((store for store in here if lies_in(store, folder)), None):
        return found
    candidates = [
        store
        for store in reversed(stores)
        if store.recordings and (store.came_with_home() or not lies_in(store, store.folder))
    ]
    if not candidates or not folder.is_dir():
        return next(iter(here), None)
    recordings = _survey(candidates[0], folder)
    shares = {store: _share(store, recordings) for store in candidates}
    for store in sorted(candidates, key=lambda store: -shares[store]):
        if store in here and shares[store] > 0:
            return store
        if shares[store] >= _LEAST_SHARE and _has_left(store):
            return store
    # Until a folder has labelled recordings, nothing shows that it holds another data set.
    labelled = (recordings["faults"] != "").any()
    return next((store for store in here if not (labelled and store.recordings)), None)


def _has_left(store: Known) -> bool:
    """False while the data set is still in its own folder, so that the other one is a copy."""
    if store.came_with_home() or not store.folder.is_dir():
        return True
    return _share(store, _survey(store, store.folder)) < _LEAST_SHARE


def _survey(store: Known, folder: Path) -> pd.DataFrame:
    from sfd_core.data.dataset.survey import survey
    from sfd_core.data.dataset.table import Dataset

    return survey(Dataset.inspect(folder), store.cache)


def _share(store: Known, recordings: pd.DataFrame) -> float:
    """How much of the data set is among `recordings`, under any name, label or file format."""
    known, found = store.recordings, {*recordings["sha256"], *recordings["signal_id"]}
    return sum(each.sha256 in found or each.signal_id in found for each in known) / len(known)
