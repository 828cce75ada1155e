"""Print the accuracy tables: `python -m benchmarks.accuracy [TABLE...]`."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from benchmarks.accuracy.ablations import ABLATED_ON, ABLATIONS
from benchmarks.accuracy.data import NEW_COMPOUNDS, PHM, SHARED, rig, surveyed
from benchmarks.accuracy.methods import Method, Rows, minirocket, product
from benchmarks.accuracy.yardstick import aside, few, healthy, layouts, tool, unseen, untaught
from sfd_core.data.labels.names import NORMAL
from sfd_core.labelling.scores import indicator, score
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
        yield name, *rig_scores(on_rigs(method, map(rig, range(4)))), exact(on_phm(method, "rpm"))


def papers() -> Iterator[tuple]:
    presets = {f"`{name}`": product(preset(name)) for name in ("auto", "psbelm", "hmlc")}
    return both({**presets, "MiniRocket with ridge": minirocket})


def ablation() -> Iterator[tuple]:
    """What each rule of `auto` adds: exact verdicts, but the F-measure on a new assembly."""
    yardstick = tool()
    tests = {
        "drivetrain 0": [drivetrain := yardstick.drivetrain(0)],
        "the same, healthy only": [yardstick.healthy_only(drivetrain)],
        **{name: yardstick.TESTS[name]() for name in ABLATED_ON},
    }
    yield "`auto`", "rig 0: compounds", *tests
    for name, (changes, replacements) in ABLATIONS.items():
        settings = preset(test_size=0, **changes)
        with ExitStack() as stack:
            stack.enter_context(patch.object(yardstick, "preset", return_value=settings))
            for target, value in replacements.items():
                stack.enter_context(patch(f"sfd_core.{target}", value))
            contestant = partial(yardstick.product, bare=False)
            scores = [
                yardstick.score(each, contestant)["F" if "assembly" in test else "exact"]
                for test, each in tests.items()
            ]
            yield name, rig_scores(on_rigs(product(settings), [rig(0)]))[1], *scores


def rigs() -> Iterator[tuple]:
    def lopsided(train: Rows, test: Rows, tune: Rows | None) -> list[str]:
        few = train.survey.groupby("faults").cumcount() < 5
        return AUTO(train.where(few | (train.survey["faults"] == NORMAL)), test, None)

    yield "test", *RIG_COLUMNS
    yield "rigs 0–3", *rig_scores(on_rigs(AUTO, map(rig, range(4))))
    new = on_rigs(AUTO, (rig(number, NEW_COMPOUNDS) for number in range(8, 12)))
    yield "rigs 8–11, seven other combinations", *rig_scores(new)
    for faults, rows in new[new["faults"].str.contains("+", regex=False)].groupby("faults"):
        yield f"… {faults}", "", exact(rows), pooled_f(rows)
    bare = on_rigs(AUTO, [rig(0)], bare=True)
    yield "rig 0 without `gear_pairs` and `rpm`", *rig_scores(bare)
    yield "rig 0, 5 training units a fault", *rig_scores(on_rigs(lopsided, [rig(0)]))


TABLES = {
    table.__name__: table
    for table in (unseen, aside, layouts, healthy, few, untaught, rigs, papers, ablation)
}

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
