"""The record of verdicts, and the recordings that the service keeps beside it."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd

from sfd_pipeline.service import uploads
from sfd_pipeline.store.entry import Entry
from sfd_pipeline.store.record import Record

NOW = datetime(2025, 1, 31, 8, tzinfo=UTC)
ENTRY = Entry("a.wav", "0" * 64, "", None, None, "m", NOW, "pass", "", "", 0.5, origin="serve")


def test_a_search_finds_what_a_plain_loop_finds(tmp_path):
    rng, record = random.Random(0), Record(tmp_path)

    def word(length):
        return "".join(rng.choices("aAüÜ%_'\"-1", k=length))

    entries = [replace(ENTRY, file=word(6), unit=word(4)) for _ in range(200)]
    record.add(entries)
    for text in (word(2) for _ in range(30)):
        wanted = [e for e in entries if text.lower() in f"{e.file} {e.unit}".lower()]
        assert [entry for _, entry in record.search(text)] == wanted
        assert [entry for _, entry in record.search(text, last=3)] == wanted[-3:]


def test_a_unit_counts_once_with_its_last_verdict(tmp_path):
    record = Record(tmp_path)
    verdicts = [("old", "faults"), ("GB 1", "invalid"), ("gb1", "pass"), ("2", "pass")]
    record.add(
        replace(ENTRY, unit=unit, verdict=verdict, time=NOW + timedelta(hours=hour))
        for hour, (unit, verdict) in enumerate([*verdicts, ("2", "unknown"), ("", "pass")], -1)
    )
    record.add([replace(ENTRY, unit="3", origin="dataset")])
    assert record.units_since(NOW) == {"pass": 2, "unknown": 1}


def test_no_query_of_the_bench_reads_the_whole_table(tmp_path, monkeypatch):
    record, queries = Record(tmp_path), []
    record.add([ENTRY])
    monkeypatch.setattr(record, "_query", lambda *query: queries.append(query) or [])
    record.get(1), record.latest_at_bench(5), record.units_since(NOW)
    for rows in (record.search("0123456789", 5), record.of_unit("a", 5), record.of_dataset("m")):
        list(rows)
    assert len(queries) == 6
    for query, values in queries:
        plan = sqlite3.connect(record.path).execute(f"EXPLAIN QUERY PLAN {query}", values)
        assert "SCAN verdicts" not in [step[-1] for step in plan], query


def test_format_1_is_taken_over_once_by_writers_that_start_together(tmp_path):
    old = pd.DataFrame([dict(list(vars(ENTRY).items())[:11])] * 3).astype({"rpm": float})
    old.to_parquet(tmp_path / "diagnoses-v1.parquet")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: Record(tmp_path).add([ENTRY]), range(4))) == {4, 5, 6, 7}
    found = [entry for _, entry in Record(tmp_path).search()]
    assert found == [replace(ENTRY, origin="dataset")] * 3 + [ENTRY] * 4


def test_kept_recordings_stay_within_their_room_and_passes_displace_no_reject(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(uploads, "KEPT_BYTES", 10**6)
    kept, reject = uploads.Uploads(tmp_path), replace(ENTRY, verdict="faults")
    for number, entry in enumerate([reject] + [ENTRY] * 120):
        with kept.arriving(entry.file) as path:
            path.write_bytes(bytes(20_000))
            kept.keep(path, number, entry)
        kept.make_room()
        assert sum(file.stat().st_size for file in tmp_path.glob("pass/*/*")) <= 10**6
    assert kept.path(0, reject).exists() and not kept.path(1, ENTRY).exists()
    assert all(kept.path(number, ENTRY).exists() for number in range(95, 121))
