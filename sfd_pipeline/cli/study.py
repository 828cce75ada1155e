"""sfd study"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

NAMES = ("wavelets", "hidden-nodes", "threshold", "classifiers", "stability")


def arguments(parser: ArgumentParser) -> None:
    """Repeat one of the papers' experiments."""
    add = parser.add_argument
    add("name", choices=NAMES)
    add("dataset", nargs="?", type=Path, help="a folder of recordings; default: a simulated demo")
    add("--seed", type=int, default=0, metavar="N", help="seeds the splits and the models")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_pipeline import studies

    return studies.command(args)
