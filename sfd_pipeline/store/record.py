"""The record of verdicts: one SQLite file for each data set. Rows are only ever added."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sfd_core.data.decoding import spelling_key
from sfd_pipeline.store.entry import Entry

_FILE, _FORMAT_1_FILE = "diagnoses-v2.db", "diagnoses-v1.parquet"
_COLUMNS = [field.name for field in fields(Entry)]
_AS_JSON = {"probabilities", "findings", "levels", "conditions"}
_SHORTEST_HASH = 8  # fewer digits could as well be part of a serial number
_AT_THE_BENCH = "origin != 'dataset'"

# Each query below has its index, which is what keeps the record quick at a million rows.
_SCHEMA = (
    f"CREATE TABLE verdicts (id INTEGER PRIMARY KEY, unit_key, names, {', '.join(_COLUMNS)})",
    "CREATE INDEX by_unit ON verdicts (unit_key)",
    "CREATE INDEX by_names ON verdicts (names)",
    "CREATE INDEX by_hash ON verdicts (sha256)",
    "CREATE INDEX by_model ON verdicts (model_id) WHERE origin = 'dataset'",
    "CREATE INDEX by_time ON verdicts (time, unit_key, sha256, verdict, origin) "
    f"WHERE {_AT_THE_BENCH}",
)


class Record:
    """The record in a data set's folder of the home. Threads and processes may share it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / _FILE
        self._writer: sqlite3.Connection | None = None
        self._turn = threading.Lock()

    def exists(self) -> bool:
        return self.path.exists() or self.path.with_name(_FORMAT_1_FILE).exists()

    def add(self, entries: Iterable[Entry]) -> int:
        """Write them to the disk, all or none. Returns the number of the last one."""
        with self._turn:
            # It stays open, because SQLite tidies the file whenever its last connection closes.
            self._writer = self._writer or self._connect()
            with self._writer:
                _insert(self._writer, entries)
                return self._writer.execute("SELECT last_insert_rowid()").fetchone()[0]

    def close(self) -> None:
        with self._turn:
            if self._writer:
                self._writer.close()
            self._writer = None

    def get(self, number: int) -> Entry | None:
        return dict(self._select("WHERE id = ?", [number])).get(number)

    def search(self, text: str = "", last: int | None = None) -> Iterator[tuple[int, Entry]]:
        """Those whose file or unit holds `text`, or whose hash begins with it; oldest first."""
        key, numbers = _searchable(text), "SELECT id FROM verdicts"
        if key:
            numbers += " INDEXED BY by_names WHERE instr(names, :key)"
        if len(key) >= _SHORTEST_HASH:
            numbers += " UNION SELECT id FROM verdicts WHERE sha256 BETWEEN :key AND :key || 'g'"
        newest = f"WHERE id IN ({numbers} ORDER BY id DESC LIMIT :last) ORDER BY id"
        return self._select(newest, {"key": key, "last": last or -1})

    def of_unit(self, unit: str, last: int) -> list[tuple[int, Entry]]:
        """Oldest first."""
        newest = "WHERE unit_key = ? ORDER BY id DESC LIMIT ?"
        return list(self._select(newest, [_searchable(unit), last]))[::-1]

    def of_dataset(self, model_id: str) -> Iterator[tuple[int, Entry]]:
        """What this model said about the data set's unlabelled recordings."""
        return self._select("WHERE origin = 'dataset' AND model_id = ? ORDER BY id", [model_id])

    def latest_at_bench(self, count: int) -> list[tuple[int, Entry]]:
        """Those of `sfd serve` and `sfd diagnose`, newest first."""
        return list(self._select(f"WHERE {_AT_THE_BENCH} ORDER BY time DESC LIMIT ?", [count]))

    def units_since(self, start: datetime) -> dict[str, int]:
        """How many units at the bench last had each verdict. A file without a unit is one."""
        # With max(), SQLite takes the verdict from the row that has that time.
        query = (
            "SELECT verdict, count(*) FROM (SELECT verdict, max(time) FROM verdicts "
            f"INDEXED BY by_time WHERE {_AT_THE_BENCH} AND time >= ? "
            "GROUP BY coalesce(nullif(unit_key, ''), sha256)) GROUP BY verdict"
        )
        return dict(self._query(query, [_stored(start)]))

    def _select(self, clauses: str, values: Any) -> Iterator[tuple[int, Entry]]:
        query = f"SELECT id, {', '.join(_COLUMNS)} FROM verdicts {clauses}"
        for number, *row in self._query(query, values):
            yield number, _entry(row)

    def _query(self, query: str, values: Any) -> Iterator[Any]:
        if self.exists():
            with closing(self._connect()) as connection:
                yield from connection.execute(query, values)

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            self._create()
        return sqlite3.connect(self.path, timeout=60, check_same_thread=False)

    def _create(self) -> None:
        """With the rows of format 1, if there are any. Their file is left as it is."""
        from filelock import FileLock

        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            if self.path.exists():
                return
            # Not named .draft, because a training clears those away without taking this lock.
            unfinished = self.path.with_suffix(".new")
            unfinished.unlink(missing_ok=True)
            with closing(sqlite3.connect(unfinished)) as connection:
                with connection:
                    connection.executescript(";".join(["BEGIN", *_SCHEMA]))
                    _insert(connection, _format_1(self.path.with_name(_FORMAT_1_FILE)))
                connection.execute("PRAGMA journal_mode = WAL")  # readers never hold up a verdict
            unfinished.replace(self.path)


def _insert(connection: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    def row(entry: Entry) -> list[Any]:
        file, unit = _searchable(entry.file), _searchable(entry.unit)
        return [unit, f"{file} {unit}", *(_stored(getattr(entry, name)) for name in _COLUMNS)]

    rows = map(row, entries)
    connection.executemany(f"INSERT INTO verdicts VALUES (NULL, ?, ?{', ?' * len(_COLUMNS)})", rows)


def _searchable(text: str) -> str:
    return spelling_key(_stored(text))


def _stored(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    if isinstance(value, str):  # a file's name may hold bytes that are not text
        return value.encode(errors="backslashreplace").decode()
    return json.dumps(value) if isinstance(value, list | dict) else value


def _entry(row: Sequence[Any]) -> Entry:
    found = {n: json.loads(v) if n in _AS_JSON else v for n, v in zip(_COLUMNS, row, strict=True)}
    return Entry(time=datetime.fromisoformat(found.pop("time")), **found)


def _format_1(path: Path) -> Iterator[Entry]:
    if path.exists():
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(path).iter_batches():
            for row in batch.to_pylist():
                yield Entry(**{name: row[name] for name in _COLUMNS if name in row})
