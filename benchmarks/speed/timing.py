"""The clock and the table's rows. The peers' environment imports this too."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    result: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        met = "" if self.met is None else "yes" if self.met else "**no**"
        return f"| {self.work} | {self.measured} | {self.result} | {self.target} | {met} |"


def faster(work: str, ours: float, theirs: float, target: float | None = None) -> Row:
    """A row for how many times faster the product is than something else."""
    measured, ratio = f"{show(ours)} against {show(theirs)}", theirs / ours
    result = f"{ratio:,.{0 if ratio >= 10 else 2}f}× faster"
    if target is None:
        return Row(work, measured, result)
    return Row(work, measured, result, f"≥ {target:g}×", ratio >= target)


def at_most(work: str, larger: float, base: float, target: float) -> Row:
    """A row for a time as a multiple of another."""
    measured, ratio = f"{show(larger)} against {show(base)}", larger / base
    return Row(work, measured, f"{ratio:.2f}× the time", f"≤ {target:g}×", ratio <= target)


def show(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(work: Callable[[], object], runs: int = 5, seconds: float = 0.5) -> float:
    """The shortest time after one run to warm up, of at least `runs` runs and `seconds`."""
    work()
    times: list[float] = []
    while len(times) < runs or sum(times) < seconds:
        times.append(once(work))
    return min(times)
