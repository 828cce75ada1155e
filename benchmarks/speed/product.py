"""Diagnosing and training, as a user meets them."""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.speed.timing import Row, at_most, best, show
from benchmarks.speed.workbench import SFD, Workbench, execute
from sfd_core.data.simulation.final_drive import RPM

NEEDED = ("numpy", "scipy.fft", "numba", "pywt", "soundfile", "pydantic")  # to diagnose a WAV file


def cold(bench: Workbench) -> Iterator[Row]:
    recording = min(bench.demo.rglob("*.wav"))
    diagnose = partial(execute, *SFD, "diagnose", recording, "--model", bench.model, "--rpm", RPM)
    bare = partial(execute, sys.executable, "-c", f"import {', '.join(NEEDED)}")
    yield at_most("cold `sfd diagnose`: importing its libraries", best(diagnose), best(bare), 1.5)

    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    helping = f"{listing}; from sfd_pipeline.cli import main; main(['--help'])"
    modules = execute(sys.executable, "-c", helping).output.splitlines()[-1].split()
    loaded = sorted(set(modules) & {*NEEDED, "scipy", "pandas", "sklearn", "dagster", "mlflow"})
    seconds = show(best(partial(execute, *SFD, "--help")))
    yield Row(
        "`sfd --help`: its libraries", seconds, ", ".join(loaded) or "none", "none", not loaded
    )


def retrain(bench: Workbench) -> Iterator[Row]:
    folder, home, later = bench.simulated(bench.units(500)), bench.scratch(), bench.scratch()
    sheet = folder / "labels.csv"
    header, *rows = sheet.read_text(encoding="utf-8").splitlines()
    new = [row.split(",")[0] for row in rows[::100]]
    (later / "recordings").mkdir()
    for name in ("labels.csv", *new):
        (folder / name).rename(later / name)
    earlier = [row for row in rows if row.split(",")[0] not in new]
    sheet.write_text("\n".join([header, *earlier]), encoding="utf-8")
    first = bench.run(folder, home=home)
    for name in ("labels.csv", *new):
        (later / name).replace(folder / name)
    second = bench.run(folder, home=home)
    work = f"retrain with {second.json['features_computed']} new among {len(rows):,}: the first run"
    yield at_most(work, second.seconds, first.seconds, 0.25)


def scaling(bench: Workbench) -> Iterator[Row]:
    units = bench.units(143)
    small, large = (bench.run(bench.simulated(count)) for count in (units, 10 * units))
    work = f"`sfd run` on {70 * units:,} against {7 * units:,} recordings"
    yield at_most(work, large.seconds, small.seconds, 12)
    measured = f"{large.gigabytes:.2f} GB against {small.gigabytes:.2f} GB"
    yield Row("its peak memory", measured, "", "< 2 GB", large.gigabytes < 2)
