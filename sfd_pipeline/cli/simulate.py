"""sfd simulate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sfd_pipeline.cli.output import print_json, progress_bars, say

_OPTIONS = ("units", "compound_units", "seconds", "seed")


def arguments(parser: ArgumentParser) -> None:
    """Write a simulated data set."""
    add = parser.add_argument
    add("out", type=Path, help="a new or empty folder")
    add("--units", type=int, metavar="N", help="gearboxes for each of the seven states")
    add("--compound-units", type=int, metavar="N", help="gearboxes for each of five compounds")
    add("--seconds", type=float, metavar="S", help="length of a recording")
    add("--seed", type=int, metavar="N", help="another seed gives other gearboxes")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_core.data.simulation.final_drive import write_dataset

    options = {name: vars(args)[name] for name in _OPTIONS if vars(args)[name] is not None}
    with progress_bars() as progress:
        folder = write_dataset(args.out, progress=progress, **options)
    if args.json:
        print_json({"dataset": folder})
    else:
        say(f"Wrote a simulated data set to {folder}.")
    return 0
