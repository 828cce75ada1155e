"""`sfd serve` beside the library call, and its record at a million rows."""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from http.client import HTTPConnection
from statistics import median

from threadpoolctl import threadpool_limits

from benchmarks.speed.timing import Row, at_most, best, once, show
from benchmarks.speed.workbench import SFD, Workbench
from sfd_core import Diagnoser
from sfd_core.data.dataset.sources import Source
from sfd_core.data.simulation.final_drive import RPM
from sfd_pipeline.judging import judge_file
from sfd_pipeline.store.record import Record

BENCHES, CALLS = 8, 50


def verdicts(bench: Workbench) -> Iterator[Row]:
    path = min(bench.demo.rglob("*.wav"))
    library = partial(Diagnoser.load(bench.model).diagnose_file, path, rpm=RPM)
    body, verdict = path.read_bytes(), library().verdict

    def call(connection: HTTPConnection) -> None:
        connection.request("POST", f"/diagnose?name=a.wav&rpm={RPM}&unit=GB-1", body)
        if (answer := json.load(connection.getresponse())).get("verdict") != verdict:
            raise RuntimeError(answer)

    def one_bench(address: str) -> list[float]:
        with closing(HTTPConnection(address)) as connection:
            return [once(partial(call, connection)) for _ in range(CALLS)]

    with _serving(bench) as address, closing(HTTPConnection(address)) as connection:
        with threadpool_limits(1, "blas"):  # as in the service
            pairs = [(once(partial(call, connection)), once(library)) for _ in range(2 * CALLS)]
        alone, direct = map(median, zip(*pairs, strict=True))
        yield at_most("a recorded verdict over HTTP: `diagnose_file`, medians", alone, direct, 1.5)
        with ThreadPoolExecutor(BENCHES) as pool:
            times = list(pool.map(one_bench, [address] * BENCHES))
    waits, rate = [wait for own in times for wait in own], BENCHES * CALLS / max(map(sum, times))
    measured = f"median {show(median(waits))}, longest {show(max(waits))}"
    yield Row(f"{BENCHES} benches at once, without a pause", measured, f"{rate:.0f} verdicts/s")


def record(bench: Workbench) -> Iterator[Row]:
    source, now = Source(min(bench.demo.rglob("*.wav")), RPM), datetime.now(UTC)
    entry = judge_file(Diagnoser.load(bench.model), source).entry("a.wav", "serve")
    count = bench.units(10**6)
    kept = Record(bench.scratch())
    kept.add(
        replace(
            entry,
            file=f"unit-{n}.wav",
            sha256=hashlib.sha256(b"%d" % n).hexdigest(),
            unit=f"GB-{n}",
            time=now - timedelta(seconds=10 * (count - n)),
        )
        for n in range(count)
    )
    size = f"{kept.path.stat().st_size / 1e6:,.0f} MB"
    yield Row(f"one more verdict among {count:,}", show(best(lambda: kept.add([entry]))), size)
    yield Row("a search by serial", show(best(lambda: list(kept.search("GB-4321", 50)))))
    yield Row("a day's yield", show(best(lambda: kept.units_since(now - timedelta(days=1)))))


@contextmanager
def _serving(bench: Workbench) -> Iterator[str]:
    command = [*SFD, "serve", "--port", "0", "--json", "--home", str(bench.home)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            yield json.loads(process.stdout.readline())["url"].removeprefix("http://")
        finally:
            process.terminate()
