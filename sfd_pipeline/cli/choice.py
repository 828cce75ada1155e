"""The options that say which model, or whose models, a command is about."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sfd_pipeline.cli.output import remark

if TYPE_CHECKING:
    from sfd_core.diagnoser import Diagnoser


def add_dataset_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dataset",
        dest="owner",
        metavar="DATASET",
        help="the data set (folder or name) whose models are meant, if several have some",
    )


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="FILE_OR_URI", help="a .sfd file or MLflow URI; default: the champion"
    )
    add_dataset_option(parser)


def chosen_model(args: Namespace, paths: Sequence[Path]) -> "Diagnoser":
    """The model that is to judge `paths`. A champion that was not asked for is named."""
    from sfd_pipeline.home import DEMO, Home
    from sfd_pipeline.tracking.lookup import champions, choose_dataset, load_model

    home = Home.resolve(args.home)
    if args.model is not None:
        return load_model(home, args.model)
    sources = champions(home)
    name = choose_dataset(home, sources, args.owner, paths)
    if name == DEMO:
        remark(
            "This is the DEMO's champion. It knows one simulated gearbox, and its verdicts mean "
            "nothing for any other. Train on your own recordings with `sfd run DATASET`."
        )
    elif not args.owner:
        remark(f"Using the champion of {name}.")
    return load_model(home, sources[name])
