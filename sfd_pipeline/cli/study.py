"""sfd study"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from sfd_pipeline.cli.output import print_json, print_table, progress_bars, say

NAMES = ("wavelets", "hidden-nodes", "threshold", "classifiers", "stability")


def arguments(parser: ArgumentParser) -> None:
    """Repeat one of the papers' experiments."""
    add = parser.add_argument
    add("name", choices=NAMES)
    add("dataset", nargs="?", type=Path, help="a folder; default: a simulated final drive")
    add("--preset", choices=("psbelm", "hmlc"), default="psbelm", help="whose windows and splits")
    add("--trials", type=int, metavar="N", help="reshuffled splits; default: the study's own")
    add("--seed", type=int, default=0, metavar="N", help="seeds the splits and the models")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_pipeline.orchestration.instance import execute
    from sfd_pipeline.orchestration.resources import BenchResource
    from sfd_pipeline.orchestration.studies import study_job
    from sfd_pipeline.store.home import Home

    home = Home.resolve(args.home)
    store = home.dataset(args.dataset) if args.dataset else home.papers_demo()
    config = {"preset": args.preset, "seed": args.seed, "trials": args.trials}
    with progress_bars() as progress:
        job = study_job(args.name, BenchResource.of(store), progress)
        run = execute(store.home, job, {"ops": {"study": {"config": config}}})
    found = run.output_for_node("study")
    if args.json:
        print_json(found)
        return 0
    say(f"Study `{args.name}` on {store.folder} ({found['data']} data): mean ± SD over trials.")
    print_table([_for_reading(row) for row in found["table"]])
    for sentence in found["findings"]:
        say(sentence)
    say(f"Full table, trials and figures: {found['folder']}")
    return 0


def _for_reading(row: dict[str, Any]) -> dict[str, Any]:
    """Each mean with its SD. The scores of single and simultaneous faults are left to the file."""

    def cell(name: str, value: Any) -> Any:
        if not isinstance(value, float):
            return value
        digits, sd = 3 if value <= 1 else 1, row.get(f"{name}_sd")
        return f"{value:.{digits}f}" + ("" if sd is None else f" ± {sd:.{digits}f}")

    return {k: cell(k, v) for k, v in row.items() if not k.endswith("_sd") and "/" not in k}
