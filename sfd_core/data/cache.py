"""Per-recording work, run in parallel and remembered by content."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

type Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the jobs done and the jobs in all."""

FORMAT = 1
_BATCH = 256  # results saved at a time, and so the most that a crash can cost


class Transient(bytes):
    """A result that is not kept, such as a failure that may have been the network's."""


def cache_key(*parts: object) -> str:
    """A digest of everything that a result depends on; each part must have a stable repr."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    """Keeps file hashes and features by content, so that a second training computes less.

    Parameters
    ----------
    folder : Path, optional
        Where its one SQLite file lies. Without a folder nothing is kept.

    Examples
    --------
    >>> from sfd_core import train
    >>> cache = Cache(Path("cache"))
    >>> _, features = train("data/bench", cache=cache)
    >>> _, features = train("data/bench", cache=cache)
    >>> features.computed
    0
    """

    folder: Path | None = None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"cache-v{FORMAT}.db" if self.folder else ":memory:"
        with closing(sqlite3.connect(path, timeout=120)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value)")
            yield database

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The values of those keys that are known."""
        found: dict[str, bytes] = {}
        with self._database() as database:
            for start in range(0, len(keys), _BATCH):
                batch = keys[start : start + _BATCH]
                query = f"SELECT * FROM results WHERE key IN ({','.join('?' * len(batch))})"
                found.update(database.execute(query, batch))
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", values.items())

    def map[Job](
        self,
        work: Callable[[Job], bytes],
        jobs: Sequence[Job],
        keys: Sequence[str],
        *,
        stage: str,
        progress: Progress | None = None,
    ) -> tuple[list[bytes], int]:
        """The result of `work` for each job, and how many of the jobs were not in the cache.

        The work runs on threads, or on the backend that `joblib.parallel_config` names.
        """
        from joblib import Parallel, delayed
        from threadpoolctl import threadpool_limits

        results = self.get(keys)
        computed = sum(key not in results for key in keys)
        missing = list(
            {k: job for k, job in zip(keys, jobs, strict=True) if k not in results}.items()
        )
        parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        with parallel, threadpool_limits(1, "blas"):  # its idle threads would spin against ours
            for start in range(0, len(missing), _BATCH):
                batch = dict(missing[start : start + _BATCH])
                fresh: dict[str, bytes] = {}
                values = parallel(delayed(work)(job) for job in batch.values())
                for key, value in zip(batch, values, strict=True):
                    fresh[key] = value
                    if progress:
                        progress(stage, start + len(fresh), len(missing))
                self.put({k: v for k, v in fresh.items() if not isinstance(v, Transient)})
                results.update(fresh)
        return [results[key] for key in keys], computed
