"""The `sfd` command. A module for each command, which imports its libraries only when run."""

import argparse
import io
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from sfd_core import __version__
from sfd_pipeline.cli import (
    check,
    diagnose,
    evaluate,
    history,
    models,
    run,
    serve,
    simulate,
    study,
    trend,
    ui,
)
from sfd_pipeline.cli.output import remark
from sfd_pipeline.errors import user_message

COMMANDS = {
    "run": run.arguments,
    "diagnose": diagnose.arguments,
    "evaluate": evaluate.arguments,
    "check": check.arguments,
    "ui": ui.arguments,
    "serve": serve.arguments,
    "trend": trend.arguments,
    "study": study.arguments,
    "simulate": simulate.arguments,
    "models": models.list_arguments,
    "promote": models.promote_arguments,
    "rollback": models.rollback_arguments,
    "diff": models.diff_arguments,
    "history": history.arguments,
}


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="sfd", description="Find the faults of a gearbox, several at once too, by vibration."
    )
    main.add_argument("--version", action="version", version=f"sfd {__version__}")
    commands = main.add_subparsers(required=True, metavar="COMMAND")
    for name, add_arguments in COMMANDS.items():
        about = add_arguments.__doc__
        command = commands.add_parser(name, help=about, description=about)
        add_arguments(command)
        command.add_argument(
            "--home", type=Path, metavar="DIR", help="all state; default: SFD_HOME, else .sfd"
        )
        command.add_argument("--json", action="store_true", help="print JSON and nothing else")
    return main


def main(argv: Sequence[str] | None = None) -> int:
    """Every failure ends with status 2, because 1 says that a gearbox is faulty."""
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # any file name, on any code page
    try:
        return args.command(args)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `sfd diagnose … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        message = user_message(error)
        remark(f"sfd: {message}" if message else traceback.format_exc())
    return 2
