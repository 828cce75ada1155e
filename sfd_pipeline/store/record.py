"""The record of verdicts: one SQLite file for each data set. Rows are only ever added."""

import json
import logging
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sfd_core.data.decoding import spelling_key
from sfd_pipeline.store.entry import Entry

_FILE, _FORMAT_1_FILE = "diagnoses-v2.db", "diagnoses-v1.parquet"
FORMAT = 3
"""Kept as SQLite's `user_version`, which format 2 left at 0. Format 3 only adds two columns."""
_COLUMNS = [field.name for field in fields(Entry)]
_AS_JSON = {"probabilities", "findings", "levels", "conditions", "checks", "limits"}
_SHORTEST_HASH = 8  # fewer digits could as well be part of a serial number
_AT_THE_BENCH = "origin != 'dataset'"
_log = logging.getLogger(__name__)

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
_IN_ORDER = f"CREATE INDEX IF NOT EXISTS in_order ON verdicts (id) WHERE {_AT_THE_BENCH}"
_FINISH = _IN_ORDER, f"PRAGMA user_version = {FORMAT}"
_FROM_FORMAT_2 = "ALTER TABLE verdicts ADD checks", "ALTER TABLE verdicts ADD limits", *_FINISH


class Record:
    """The record in a data set's folder of the home. Threads and processes may share it.

    No connection stays open. So while nobody reads or writes, the one file holds all verdicts and
    may be moved. The next verdict goes to the file that has the record's name then.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / _FILE
        self._turn = threading.Lock()  # SQLite's own waiting sleeps far longer than a write takes

    def exists(self) -> bool:
        return self.path.exists() or self.path.with_name(_FORMAT_1_FILE).exists()

    def add(self, entries: Iterable[Entry]) -> int:
        """Write them to the disk, all or none. Returns the number of the last one."""
        with self._turn:
            self._create()
            opened = self.path.stat()
            with closing(self._connect()) as connection, connection:
                connection.execute("BEGIN IMMEDIATE")
                if connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
                    for statement in _FROM_FORMAT_2:
                        connection.execute(statement)
                _insert(connection, entries)
                number = connection.execute("SELECT last_insert_rowid()").fetchone()[0]
            if not (self.path.exists() and os.path.samestat(opened, self.path.stat())):
                raise OSError(f"{self.path} was moved while a verdict was written to it.")
            return number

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

    def latest_at_bench(self, last: int) -> list[tuple[int, Entry]]:
        """Those of `sfd serve` and `sfd diagnose`, newest first, whatever the clock said."""
        return list(self._select(f"WHERE {_AT_THE_BENCH} ORDER BY id DESC LIMIT ?", [last]))

    def units_since(self, start: datetime) -> dict[str, int]:
        """How many units at the bench last had each verdict. A file without a unit is one."""
        # With max(), SQLite takes the verdict from the row that has that number.
        query = (
            "SELECT verdict, count(*) FROM (SELECT verdict, max(id) FROM verdicts "
            f"INDEXED BY by_time WHERE {_AT_THE_BENCH} AND time >= ? "
            "GROUP BY coalesce(nullif(unit_key, ''), sha256)) GROUP BY verdict"
        )
        return dict(self._query(query, [_stored(start)]))

    def _select(self, clauses: str, values: Any) -> Iterator[tuple[int, Entry]]:
        for number, _, _, *row in self._query(f"SELECT * FROM verdicts {clauses}", values):
            yield number, _entry(row)

    def _query(self, query: str, values: Any) -> Iterator[Any]:
        if self.exists():
            self._create()
            with closing(self._connect()) as connection:
                yield from connection.execute(query, values)

    def _connect(self) -> sqlite3.Connection:
        # In this mode SQLite makes no empty file in the place of one that has just been moved.
        address = f"file:{quote(os.fsencode(self.path))}?mode=rw"
        return sqlite3.connect(address, timeout=60, uri=True)

    def _create(self) -> None:
        """Unless it is there. It takes any rows of format 1, whose file is left as it is."""
        if self.path.exists():
            return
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
                    connection.executescript(";".join(["BEGIN", *_SCHEMA, *_FINISH]))
                    _insert(connection, _format_1(self.path.with_name(_FORMAT_1_FILE)))
                connection.execute("PRAGMA journal_mode = WAL")  # readers never hold up a verdict
            self._set_old_log_aside()
            unfinished.replace(self.path)

    def _set_old_log_aside(self) -> None:
        """SQLite would write the log of a record that was moved away into the new one."""
        log = Path(f"{self.path}-wal")
        Path(f"{self.path}-shm").unlink(missing_ok=True)  # only an index of the log
        if log.exists():
            names = (Path(f"{log}.old{number}") for number in count(1))
            _log.warning(
                "%s may hold the last verdicts of a record that was moved away. To have them, put "
                "it beside that record, under the record's name followed by -wal.",
                log.rename(next(name for name in names if not name.exists())),
            )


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
    """A row of format 2 is shorter, or ends in NULLs if its record has been written to since."""
    cells = zip(_COLUMNS, row, strict=False)
    found = {n: json.loads(v) if n in _AS_JSON else v for n, v in cells if v or n not in _AS_JSON}
    return Entry(time=datetime.fromisoformat(found.pop("time")), **found)


def _format_1(path: Path) -> Iterator[Entry]:
    if path.exists():
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(path).iter_batches():
            for row in batch.to_pylist():
                yield Entry(**{name: row[name] for name in _COLUMNS if name in row})
