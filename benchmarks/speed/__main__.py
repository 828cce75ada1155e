"""Times the product beside its peers, and prints a Markdown table."""

import argparse
import platform
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding
from joblib import cpu_count

from benchmarks.peers import PEERS, WORK
from benchmarks.speed import bearings, extremes, library, product, release, service, verdicts
from benchmarks.speed.timing import Row
from benchmarks.speed.workbench import Workbench
from sfd_core import PairwiseSBELM, fuzzy_entropy

BENCHMARKS: dict[str, Callable[[Workbench], Iterator[Row]]] = {
    "entropy": lambda _: library.entropy(),
    "long-series": lambda _: library.long_series(),
    "threads": lambda _: library.threads(),
    "limit": lambda _: library.limit(),
    "learner": lambda _: library.learner(),
    "warm": verdicts.warm,
    "bearings": bearings.indicators,
    "many-bearings": verdicts.many_bearings,
    "history": verdicts.history,
    "run": release.run,
    "cold": product.cold,
    "service": service.verdicts,
    "record": service.record,
    "retrain": product.retrain,
    "scaling": product.scaling,
    "classes": extremes.classes,
    "channels": extremes.channels,
    "long-recording": release.long_recording,
    "readers": extremes.readers,
    "large-csv": extremes.large_csv,
    "served": extremes.served,
    "report": extremes.report,
    "studies": extremes.studies,
    "overhead": extremes.overhead,
    "first-call": extremes.first_call,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--size", type=float, default=1, help="scales the simulated data sets")
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(BENCHMARKS)}")

    processor = f"{platform.machine()} ({llvmlite.binding.get_host_cpu_name()})"
    libraries = [f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn")]
    software = ", ".join([*libraries, *(peer.replace("==", " ") for peer in PEERS)])
    print(f"{cpu_count()} cores of {processor}, {platform.system()},", end=" ")
    print(f"Python {platform.python_version()}, {software}. All data is simulated.\n")
    print("| work: compared with | measured | result | target | met |\n|---|---|---|---|---|")
    for length in (100, 3000):  # the kernels compile here, not inside a timing
        fuzzy_entropy(range(length))
    PairwiseSBELM().fit([[0], [1]], [0, 1])
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        bench = Workbench(Path(folder), args.size)
        for name in args.names or BENCHMARKS:
            for row in BENCHMARKS[name](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()
