"""sfd history"""

import heapq
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from sfd_pipeline.cli.choice import add_dataset_option
from sfd_pipeline.cli.output import check_target, print_json, print_table, remark

_SHOWN = ("time", "file", "unit", "verdict", "faults", "severity", "findings", "model_id")
_MOST_IN_TABLE = 1000


def arguments(parser: ArgumentParser) -> None:
    """Show which model said what about a unit, and when."""
    parser.add_argument("text", nargs="?", default="", help="part of a file name, unit or hash")
    add_dataset_option(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write the rows as CSV")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_pipeline.store.entry import flat

    check_target(args.csv, header="file,sha256,unit,rpm,sample_rate,model_id,")
    places = _places(args)
    if args.csv:
        _write_csv(_rows(places, args.text), args.csv)
    rows = _rows(places, args.text, None if args.json else _MOST_IN_TABLE + 1)
    if not (first := next(rows, None)):
        remark("No such verdict is on record.")
    elif args.json:
        for row in chain([first], rows):
            print_json(row)
    else:
        latest = deque(chain([first], rows), _MOST_IN_TABLE)
        print_table([{name: cells[name] for name in _SHOWN} for cells in map(flat, latest)])
        if latest[0] is not first:
            remark(f"These are the latest {len(latest):,}. --csv and --json give them all.")
    return 0


def _places(args: Namespace) -> list[Path]:
    """The folder of the data set that was asked for, or else those of all but the demo."""
    from sfd_pipeline.store.home import DEMOS, Home
    from sfd_pipeline.tracking.lookup import choose_dataset

    home = Home.resolve(args.home)
    home.follow_move()
    names = [place.name for place in home.places()]
    own = [] if args.owner else [name for name in names if name not in DEMOS]
    return [home.place(name) for name in own or [choose_dataset(home, names, args.owner)]]


def _rows(places: list[Path], text: str, last: int | None = None) -> Iterator[dict[str, Any]]:
    """Oldest first."""
    from sfd_pipeline.store.record import Record

    def rows(place: Path) -> Iterator[dict[str, Any]]:
        for _, entry in Record(place).search(text, last):
            yield entry.to_json() | {"dataset": place.name}

    return heapq.merge(*map(rows, places), key=lambda row: row["time"])


def _write_csv(rows: Iterator[dict[str, Any]], path: Path) -> None:
    from dataclasses import fields

    import pandas as pd

    from sfd_core.evaluation.export import write_csv
    from sfd_pipeline.store.entry import Entry, flat

    frame = pd.DataFrame(map(flat, rows))
    write_csv(frame if len(frame) else pd.DataFrame(columns=[f.name for f in fields(Entry)]), path)
