"""sfd check"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from sfd_pipeline.cli.output import print_json, progress_bars, say


def arguments(parser: ArgumentParser) -> None:
    """List every problem of a data set. Status 1 if one of them would stop a training."""
    parser.add_argument("dataset", type=Path, help="a folder of recordings")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_core.data.dataset.check import check_dataset
    from sfd_pipeline.home import Home

    store = Home.resolve(args.home).dataset(args.dataset)
    store.ensure_folder()
    with progress_bars() as progress:
        problems = check_dataset(store.folder, store.home.cache, progress)
    errors = sum(problem.severity == "error" for problem in problems)
    warnings = len(problems) - errors
    if args.json:
        print_json({"errors": errors, "warnings": warnings, "problems": [*map(asdict, problems)]})
    else:
        for problem in problems:
            say(f"{problem.severity:8}{problem}")
        say(f"Errors: {errors}. Warnings: {warnings}." if problems else "No problems found.")
    return 1 if errors else 0
