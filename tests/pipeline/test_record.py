"""The record of verdicts, and the recordings that the service keeps beside it."""

import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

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


def units(folder):
    return [entry.unit for _, entry in Record(folder).search()]


def test_the_latest_verdict_is_the_last_one_given_whatever_the_clock_said(tmp_path):
    record = Record(tmp_path)
    record.add([replace(ENTRY, unit="A", time=NOW + timedelta(hours=1))])
    record.add([replace(ENTRY, unit="A", verdict="faults")])
    assert [entry.verdict for _, entry in record.latest_at_bench(5)] == ["faults", "pass"]
    assert record.units_since(NOW) == {"faults": 1}


def test_a_record_that_is_moved_away_is_whole_and_the_next_verdict_starts_another(tmp_path):
    record, archive = Record(tmp_path / "ho%41me?"), Record(tmp_path)
    record.add([replace(ENTRY, unit="before")])
    record.path.rename(archive.path)
    record.add([replace(ENTRY, unit="after")])
    assert (units(tmp_path), units(record.path.parent)) == (["before"], ["after"])
    archive.path.replace(record.path)
    record.add([replace(ENTRY, unit="restored")])
    assert units(record.path.parent) == ["before", "restored"]


def test_a_verdict_is_refused_if_the_record_is_moved_from_under_it(tmp_path):
    def entries():
        record.path.rename(tmp_path / "moved")
        yield ENTRY

    record = Record(tmp_path)
    with pytest.raises(OSError, match="was moved"):
        record.add(entries())
    assert record.add([ENTRY]) == 1


def test_the_log_of_a_killed_writer_spoils_no_new_record_and_is_not_lost(tmp_path, caplog):
    record, archive = Record(tmp_path / "home"), Record(tmp_path)
    record.add([replace(ENTRY, unit="old")] * 300)
    killed = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]);"
        "db.execute(\"UPDATE verdicts SET unit = 'logged' WHERE id > 200\");"
        "db.commit(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed, record.path], check=True)
    record.path.rename(archive.path)
    assert record.add([replace(ENTRY, unit="new")]) == 1
    assert units(record.path.parent) == ["new"]
    assert sqlite3.connect(record.path).execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    (log,) = record.path.parent.glob("*-wal.old1")
    assert str(log) in caplog.text
    log.rename(f"{archive.path}-wal")
    assert units(tmp_path) == ["old"] * 200 + ["logged"] * 100


def send(kept, number, entry, size):
    with kept.arriving(entry.file) as path:
        path.write_bytes(bytes(size))
        kept.keep(path, number, entry)
    kept.make_room()


def test_kept_recordings_stay_within_their_room_and_passes_displace_no_reject(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(uploads, "KEPT_BYTES", 10**6)
    kept, reject = uploads.Uploads(tmp_path), replace(ENTRY, verdict="faults")
    for number, entry in enumerate([reject] + [ENTRY] * 120):
        send(kept, number, entry, 20_000)
        assert sum(file.stat().st_size for file in tmp_path.glob("pass/*/*")) <= 10**6
    assert kept.find(0, reject).exists() and not kept.find(1, ENTRY).exists()
    assert all(kept.find(number, ENTRY).exists() for number in range(95, 121))


@pytest.mark.parametrize("verdict", ["invalid", "faults"])
@pytest.mark.parametrize("size", [300_000, 700_000, 930_000, 960_000, 2_000_000])
def test_one_large_upload_does_not_clear_the_rejects(tmp_path, monkeypatch, verdict, size):
    monkeypatch.setattr(uploads, "KEPT_BYTES", 10**6)
    kept, reject = uploads.Uploads(tmp_path), replace(ENTRY, verdict="faults")
    for number in range(5):
        send(kept, number, reject, 20_000)
    send(kept, 5, large := replace(ENTRY, verdict=verdict), size)
    assert all(kept.find(number, reject).exists() for number in range(5))
    assert kept.find(5, large).exists() == (size <= (930_000 if verdict == "invalid" else 700_000))


def test_no_amount_of_junk_displaces_a_reject(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "KEPT_BYTES", 10**6)
    kept, reject = uploads.Uploads(tmp_path), replace(ENTRY, verdict="unknown")
    send(kept, 0, reject, 20_000)
    for number in range(1, 100):
        send(kept, number, replace(ENTRY, verdict="invalid"), 20_000)
    assert kept.find(0, reject).exists()


def test_recordings_of_an_earlier_release_or_record_are_kept_beside_new_ones(tmp_path):
    kept, junk = uploads.Uploads(tmp_path), replace(ENTRY, verdict="invalid")
    (tmp_path / "other" / "7").mkdir(parents=True)
    (tmp_path / "other" / "7" / "a.wav").write_bytes(b"0.2.0")
    send(kept, 1, ENTRY, 10)
    send(kept, 1, later := replace(ENTRY, time=NOW + timedelta(minutes=1)), 20)
    sizes = [kept.find(*each).stat().st_size for each in ((7, junk), (1, ENTRY), (1, later))]
    assert sizes == [5, 10, 20]
