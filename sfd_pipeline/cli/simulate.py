"""sfd simulate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sfd_pipeline.cli.output import print_json, progress_bars, say

_MACHINES = {
    "final-drive": "the papers' final drive",
    "gearbox": "the demo's two-stage gearbox",
    "planetary": "a planetary reducer",
}
_OPTIONS = ("units", "compound_units", "seconds", "seed")


def arguments(parser: ArgumentParser) -> None:
    """Write a simulated data set."""
    add = parser.add_argument
    add("out", type=Path, help="a new or empty folder")
    add(
        "--machine",
        choices=_MACHINES,
        default="final-drive",  # scripts and stored models rely on what a seed gives
        help="the papers' final drive (default), the demo's two-stage gearbox, or a planetary one",
    )
    add("--units", type=int, metavar="N", help="gearboxes for each single fault")
    add("--compound-units", type=int, metavar="N", help="gearboxes for each of five compounds")
    add("--seconds", type=float, metavar="S", help="length of a recording")
    add("--seed", type=int, metavar="N", help="another seed gives other gearboxes")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_core.data.simulation.machines import WRITERS

    options = {name: vars(args)[name] for name in _OPTIONS if vars(args)[name] is not None}
    with progress_bars() as progress:
        folder = WRITERS[args.machine](args.out, progress=progress, **options)
    if args.json:
        print_json({"dataset": folder})
    else:
        say(f"Wrote a simulated data set to {folder}: {_MACHINES[args.machine]}.")
    return 0
