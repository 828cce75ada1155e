"""sfd check"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from sfd_pipeline.cli.output import print_json, progress_bars, say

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
    from sfd_pipeline.store.home import Home

    store = Home.resolve(args.home).dataset(args.dataset)
    store.ensure_folder()
    dataset = Dataset.inspect(store.folder)
    with progress_bars() as progress:
        recordings = survey(dataset, store.home.cache, progress)
    problems = find_problems(dataset, recordings, store.home.cache)
    kinds = kinds_of_file(recordings)
    labels = recordings["faults"].replace("", "unlabelled").value_counts().to_dict()
    errors = sum(problem.severity == "error" for problem in problems)
    warnings = len(problems) - errors
    if args.json:
        counts = {"errors": errors, "warnings": warnings, "problems": [*map(asdict, problems)]}
        print_json(counts | {"kinds": [*map(asdict, kinds)], "labels": labels})
    else:
        for kind in kinds[:_MAX_LISTED]:
            say(f"{'read':8}{kind}")
        if rest := kinds[_MAX_LISTED:]:
            say(f"{'read':8}{len(rest):,} more kinds of file, which --json lists")
        if listed := [f"{name} ({count:,})" for name, count in labels.items()]:
            more = ", …" * (len(listed) > _MAX_LISTED)
            say(f"{'labels':8}{', '.join(listed[:_MAX_LISTED])}{more}")
        for problem in problems:
            say(f"{problem.severity:8}{problem}")
        say(f"Errors: {errors}. Warnings: {warnings}." if problems else "No problems found.")
    return 1 if errors else 0
