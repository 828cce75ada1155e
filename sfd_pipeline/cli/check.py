"""sfd check"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sfd_pipeline.cli.output import print_json, progress_bars, say

if TYPE_CHECKING:
    from sfd_core.drivetrain.drivetrain import Drivetrain

_MAX_LISTED = 20


def arguments(parser: ArgumentParser) -> None:
    """Show how a data set is read, and every problem. Status 1 if one would stop a training."""
    parser.add_argument("dataset", type=Path, help="a folder of recordings")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_core.checking import find_problems
    from sfd_core.data.dataset.overview import kinds_of_file
    from sfd_core.data.dataset.survey import survey
    from sfd_core.data.dataset.table import Dataset
    from sfd_core.drivetrain.diagram import diagram, speeds_to_show
    from sfd_pipeline.store.home import Home

    store = Home.resolve(args.home).dataset(args.dataset)
    store.ensure_folder()
    dataset = Dataset.inspect(store.folder)
    with progress_bars() as progress:
        recordings = survey(dataset, store.home.cache, progress)
    problems = find_problems(dataset, recordings, store.home.cache)
    kinds = kinds_of_file(recordings)
    labels = recordings["faults"].replace("", "unlabelled").value_counts().to_dict()
    drivetrain, tacho = dataset.setup.drivetrain, dataset.setup.tacho
    speeds = speeds_to_show(recordings["rpm"])
    tree = diagram(drivetrain, speeds, tacho.shaft if tacho else None)
    errors = sum(problem.severity == "error" for problem in problems)
    warnings = sum(problem.severity == "warning" for problem in problems)
    if args.json:
        counts = {
            "errors": errors,
            "warnings": warnings,
            "problems": [asdict(each) for each in problems if each.severity != "note"],
            "notes": [str(each) for each in problems if each.severity == "note"],
        }
        machine = {"machine": _machine(drivetrain, speeds) | {"diagram": tree}} if tree else {}
        print_json(counts | {"kinds": [*map(asdict, kinds)], "labels": labels} | machine)
    else:
        for kind in kinds[:_MAX_LISTED]:
            say(f"{'read':8}{kind}")
        if rest := kinds[_MAX_LISTED:]:
            say(f"{'read':8}{len(rest):,} more kinds of file, which --json lists")
        if listed := [f"{name} ({count:,})" for name, count in labels.items()]:
            more = ", …" * (len(listed) > _MAX_LISTED)
            say(f"{'labels':8}{', '.join(listed[:_MAX_LISTED])}{more}")
        if tree:
            _say_under("machine", tree)
            _say_under("parts", _table_of_parts(drivetrain, speeds))
        for problem in problems:
            say(f"{problem.severity:8}{problem}")
        say(
            f"Errors: {errors}. Warnings: {warnings}."
            if errors + warnings
            else "No problems found."
        )
    return 1 if errors else 0


def _machine(drivetrain: Drivetrain, speeds: list[float]) -> dict[str, Any]:
    parts = [
        {
            "part": part.name,
            "order": part.order or None,
            "hz": part.hz or None,
            "width": part.width,
            "frequencies": [part.frequency(rpm) for rpm in speeds],
        }
        for part in drivetrain.parts.values()
    ]
    shafts = [{"shaft": name, "order": shaft.order} for name, shaft in drivetrain.shafts.items()]
    return {"rpm": speeds, "shafts": shafts, "parts": parts}


def _table_of_parts(drivetrain: Drivetrain, speeds: list[float]) -> Iterator[str]:
    from sfd_core.drivetrain.diagram import hertz_of, order_of, speed_heading

    rows = [["name", "order", *map(speed_heading, speeds)]]
    for part in drivetrain.parts.values():
        rows.append([part.name, order_of(part), *(hertz_of(part, rpm) for rpm in speeds)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)])


def _say_under(heading: str, lines: Iterable[str]) -> None:
    for number, line in enumerate(lines):
        say(f"{'' if number else heading:8}{line}")
