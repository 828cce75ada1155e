"""Print the accuracy tables: `python -m benchmarks.accuracy [TABLE...]`."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.data import NEW_COMPOUNDS, PHM, SHARED, rig, surveyed
from benchmarks.accuracy.methods import Method, Rows, minirocket, product
from sfd_core.data.labels.names import NORMAL
from sfd_core.decision.scores import indicator, score
from sfd_core.settings import preset

AUTO = product(preset())
RIG_COLUMNS = ("singles exact", "compounds exact", "pooled F")


def on_rigs(method: Method, folders: Iterable[Path], *, bare: bool = False) -> pd.DataFrame:
    results = []
    for folder in folders:
        train, test, tune = (
            Rows(*surveyed(folder / part, bare=bare)) for part in ("train", "test", "tune")
        )
        results.append(test.survey.assign(named=method(train, test, tune)))
    return pd.concat(results)


def on_phm(method: Method, left_out: str) -> pd.DataFrame:
    """Diagnose each speed, or each faulty case, with a model trained on the others."""
    results = []
    for folder in PHM:
        rows = Rows(*surveyed(folder))
        for value in rows.survey[left_out].unique():
            held = rows.survey[left_out] == value
            if value != NORMAL:
                named = method(rows.where(~held), rows.where(held), None)
                results.append(rows.survey[held].assign(named=named))
    return pd.concat(results)


def exact(results: pd.DataFrame) -> float:
    return float((results["named"] == results["faults"]).mean())


def pooled_f(results: pd.DataFrame) -> float:
    truth, named = (results[column].str.split("+") for column in ("faults", "named"))
    labels = sorted(set().union(*truth, *named) - {"unknown", "invalid"})
    return score(indicator(named, labels), indicator(truth, labels)).f_measure


def rig_scores(results: pd.DataFrame) -> tuple[float, float, float]:
    compound = results["faults"].str.contains("+", regex=False)
    return exact(results[~compound]), exact(results[compound]), pooled_f(results)


def both(methods: dict[str, Method]) -> Iterator[tuple]:
    yield "method", *(f"rigs: {column}" for column in RIG_COLUMNS), "PHM 2009: exact"
    for name, method in methods.items():
        rigs = on_rigs(method, map(rig, range(4)))
        yield name, *rig_scores(rigs), exact(on_phm(method, "rpm"))


def methods() -> Iterator[tuple]:
    presets = {f"`{name}`": product(preset(name)) for name in ("auto", "psbelm", "hmlc")}
    return both({**presets, "MiniRocket with ridge": minirocket})


def ablation() -> Iterator[tuple]:
    changes = {
        "`auto`": {},
        "`auto`, seed 1": {"seed": 1},
        "`auto`, seed 2": {"seed": 2},
        "no synthetic compounds": {"synthetic_compounds": 0},
        "no hidden nodes (direct links only)": {"n_hidden": 0},
    }
    variants = {name: product(preset(**change)) for name, change in changes.items()}
    families = {f"no `{f}` features": product(preset(), without=f) for f in preset().families}
    return both(variants | families)


def untaught() -> Iterator[tuple]:
    yield "fault left out", "its units that pass", "`unknown`", "healthy pass", "no baseline: pass"
    blind = product(preset(healthy_baseline=False))
    sets = [[Rows(*surveyed(rig(n) / part)) for part in ("train", "test")] for n in range(4)]
    for fault in sorted(set(sets[0][0].survey["faults"]) - {NORMAL}):
        named, healthy, unguarded = [], [], []
        for train, test in sets:
            rest = train.where(train.survey["faults"] != fault)
            own = (test.survey["faults"] == fault).to_numpy()
            found = np.array(AUTO(rest, test, None))
            named += list(found[own])
            healthy += list(found[test.survey["faults"] == NORMAL])
            unguarded += list(np.array(blind(rest, test, None))[own])
        pairs = (named, NORMAL), (named, "unknown"), (healthy, NORMAL), (unguarded, NORMAL)
        yield fault, *(each.count(verdict) / len(each) for each, verdict in pairs)


def beyond() -> Iterator[tuple]:
    def lopsided(train: Rows, test: Rows, tune: Rows | None) -> list[str]:
        few = train.survey.groupby("faults").cumcount() < 5
        return AUTO(train.where(few | (train.survey["faults"] == NORMAL)), test, None)

    yield "test", *RIG_COLUMNS
    yield "rigs 4–7", *rig_scores(on_rigs(AUTO, map(rig, range(4, 8))))
    new = on_rigs(AUTO, (rig(number, NEW_COMPOUNDS) for number in range(8, 12)))
    yield "rigs 8–11, seven other combinations", *rig_scores(new)
    for faults, rows in new[new["faults"].str.contains("+", regex=False)].groupby("faults"):
        yield f"… {faults}", "", exact(rows), pooled_f(rows)
    bare = on_rigs(AUTO, map(rig, range(4)), bare=True)
    yield "rigs 0–3 without `gear_pairs` and `rpm`", *rig_scores(bare)
    yield "rigs 0–3, 5 training units a fault", *rig_scores(on_rigs(lopsided, map(rig, range(4))))
    cases = on_phm(AUTO, "faults")
    passed = f"({(cases['named'] == NORMAL).mean():.3f} pass)"
    yield "PHM 2009 (real), a whole faulty case left out", passed, exact(cases), pooled_f(cases)


def cost() -> Iterator[tuple]:
    yield "`sfd run` on a rig's 350 recordings, empty cache", "seconds", "peak memory (GB)"
    script = (
        "import resource, sys; from sfd_pipeline.cli import main; main(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as home:
        run = ["run", str(rig(0) / "train"), "--test-size", "0", "--home", home, "--json"]
        start = time.perf_counter()
        output = subprocess.check_output([sys.executable, "-c", script, *run], text=True)
    yield "rig 0", time.perf_counter() - start, int(output.split()[-1]) / 2**20


TABLES = {table.__name__: table for table in (methods, untaught, ablation, beyond, cost)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    if not SHARED.is_dir():
        sys.exit("This benchmark needs the rig generator and the PHM 2009 data in ../shared.")
    for name in parser.parse_args().tables or TABLES:
        for number, row in enumerate(TABLES[name]()):
            cells = [f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row]
            rule = "" if number else "\n" + "|---" * len(cells) + "|"
            print(f"| {' | '.join(cells)} |{rule}", flush=True)
        print()
