"""The yardstick's tests: bearings, speeds, loads and machines that were never trained on."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from itertools import repeat
from types import ModuleType

import numpy as np
from scipy.stats import spearmanr

from benchmarks.accuracy.data import CACHE, SHARED
from benchmarks.accuracy.layouts import designs
from benchmarks.peers import WORK
from sfd_core import Diagnoser, preset, train
from sfd_core.training import fit_models, tune_thresholds


@cache
def tool(name: str = "yardstick") -> ModuleType:
    sys.path.append(str(SHARED / "tools"))
    sys.dont_write_bytecode = True
    import_module("yardstick").WORK = WORK / "yardstick"
    return import_module(name)


def _tests() -> dict[str, Callable[[], list]]:
    """Without those that judge with no model, which sfd cannot do."""
    return {name: test for name, test in tool().TESTS.items() if "no-baseline" not in name}


def figure(name: str, scores: dict[str, float]) -> str:
    if "assembly" in name:
        return f"F {scores['F']:.2f}"
    simulated = "drivetrain", *tool("make_transmission").DESIGNS
    kinds = ("healthy", "single", "compound") if any(s in name for s in simulated) else ("exact",)
    if name.endswith(("only-phm", "only-gearbox")):  # their faults cannot be named untaught
        return f"released {scores['released']:.2f}, held {scores['held']:.2f}"
    return " / ".join(f"{scores[kind]:.2f}" for kind in kinds)


def compare(cases: dict[str, list]) -> Iterator[tuple]:
    yardstick = tool()
    yield "test", "`auto`", "its escapes", "bare", *yardstick.PEERS
    for name, tests in cases.items():
        full, bare = (yardstick.score(tests, partial(yardstick.product, bare=b)) for b in (0, 1))
        others = [
            figure(name, yardstick.score(tests, partial(yardstick.peer, make=make)))
            for make in yardstick.PEERS.values()
        ]
        yield f"`{name}`", figure(name, full), full["escapes"], figure(name, bare), *others


def unseen() -> Iterator[tuple]:
    tests = _tests()
    return compare({name: tests[name]() for name in tests if not name.startswith("healthy-only")})


def aside() -> Iterator[tuple]:
    """What played little or, like drivetrains 14 and 15, no part in the design."""
    yardstick = tool()
    drivetrain, helical = yardstick.drivetrain, yardstick.DATA / "phm09/helical"
    yield from compare(
        {
            "drivetrain 8, 9": [drivetrain(8), drivetrain(9)],
            "drivetrain 11, no tachometer": [drivetrain(11, tacho=False)],
            "drivetrain 7, run-up": [drivetrain(7, "runup")],
            "drivetrain 14, 15": [drivetrain(14), drivetrain(15)],
            "PHM helical, new assembly": [assemblies := yardstick.new_assembly(helical)],
        }
    )
    guesses = repeat(
        ("faults", frozenset(assemblies.only)), sum(len(n) for _, n in assemblies.folds)
    )
    guessed = yardstick.score([assemblies], lambda _: guesses)
    yield "the same, always naming every fault", figure("assembly", guessed), guessed["escapes"]
    tests = [yardstick.healthy_only(drivetrain(number)) for number in (8, 9)]
    scores = yardstick.score(tests, partial(yardstick.product, bare=False))
    yield "`healthy-only drivetrain 8, 9`", figure("drivetrain", scores), scores["escapes"]


def healthy() -> Iterator[tuple]:
    yardstick = tool()
    yield "test", "result", "escapes"
    for name, tests in _tests().items():
        if name.startswith("healthy-only"):
            scores = yardstick.score(tests(), partial(yardstick.product, bare=False))
            yield f"`{name}`", figure(name, scores), scores["escapes"]
    for measure, share in yardstick.lives(yardstick.DATA / "femto").items():
        yield f"`femto-lives`: {measure}", share, ""


def layouts() -> Iterator[tuple]:
    """Further transmissions, from the yardstick's simulator."""
    yardstick = tool()
    yield "layout", "result", "escapes", "healthy units only", "escapes"
    for name, (title, design) in designs(tool("make_transmission")).items():
        test, row = yardstick.transmission(name, design), [title]
        for each in test, yardstick.healthy_only(test):
            scores = yardstick.score([each], partial(yardstick.product, bare=False))
            row += figure("drivetrain", scores), scores["escapes"]
        yield tuple(row)


def few() -> Iterator[tuple]:
    """Drivetrains 0 and 1, learnt from this many healthy units and no faulty one."""
    yardstick = tool()
    yield "healthy units", "result", "escapes"
    whole = [yardstick.healthy_only(yardstick.drivetrain(number)) for number in (0, 1)]
    for count in 3, 6, 12, 30:
        tests = [replace(t, folds=[(known[:count], new) for known, new in t.folds]) for t in whole]
        scores = yardstick.score(tests, partial(yardstick.product, bare=False))
        yield str(count), figure("drivetrain", scores), scores["escapes"]


def untaught() -> Iterator[tuple]:
    """Each fault of drivetrains 0 and 1 is left out of training and of [faults] in turn."""
    yield (
        "fault left out",
        "its part is found",
        "it takes another label",
        "severity: rank correlation",
    )
    yardstick, rows = tool(), []
    for fault, part in yardstick.PARTS.items():
        found, growth = [], []
        for number in 0, 1:
            model, table = _trained(number)
            spec = table.extractor.spec
            setup = replace(spec.setup, faults=[f for f in spec.setup.faults if f[0] != fault])
            extractor = replace(table.extractor, spec=replace(spec, setup=setup))
            own = table.recordings["faults"] == fault
            rest = replace(table.select(~own), extractor=extractor)
            without = tune_thresholds(fit_models(rest, model.settings), rest.split("val"))
            found += without.diagnose_table(table.select(own))
            growth.append(_growth(model, number, fault))
        named = [part in [each.part for each in result.findings] for result in found]
        rows.append(
            [np.mean(named), np.mean([bool(each.faults) for each in found]), np.mean(growth)]
        )
        yield fault, *rows[-1]
    yield "all", *np.mean(rows, axis=0)


@cache
def _trained(number: int) -> tuple:
    source = tool().drivetrain(number).folder
    folder = shutil.copytree(source, source.with_name(f"{source.name}-parts"), dirs_exist_ok=True)
    described = [(source / name).read_text() for name in ("dataset.toml", "parts.toml")]
    (folder / "dataset.toml").write_text("\n".join(described))
    return train(folder, preset(test_size=0), CACHE)


def _growth(model: Diagnoser, number: int, fault: str) -> float:
    """How well severity follows a fault that grows from nothing over 20 of 30 days."""
    simulator, folder = tool("make_drivetrain"), tool().WORK / f"history{number}-{fault}"
    if not folder.exists():
        rng = np.random.default_rng([number, *fault.encode()])
        simulator.history(folder, simulator.Machine(number), fault, 30, rng)
    days = tool().sheet(folder)
    found = [model.diagnose_file(day.file, rpm=day.rpm).severity or 0 for day in days.itertuples()]
    return spearmanr(found, days["severity"].astype(float)).statistic
