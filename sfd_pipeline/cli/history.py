"""sfd history"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from sfd_pipeline.cli.choice import add_dataset_option
from sfd_pipeline.cli.output import check_target, print_rows, remark

_SHOWN = ("time", "file", "unit", "verdict", "faults", "model_id")


def arguments(parser: ArgumentParser) -> None:
    """Show what the champions said about a data set's unlabelled recordings, and when."""
    parser.add_argument("text", nargs="?", default="", help="part of a file name, unit or hash")
    add_dataset_option(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write the rows as CSV")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_core.evaluation.export import write_csv
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.store.verdicts import read_record, search_record
    from sfd_pipeline.tracking.lookup import choose_dataset

    check_target(args.csv, header="file,sha256,unit,rpm,sample_rate,model_id,")
    home = Home.resolve(args.home)
    stores = {store.name: store for store in home.datasets()}
    record = search_record(read_record(stores[choose_dataset(home, stores, args.owner)]), args.text)
    if args.csv:
        write_csv(record, args.csv)
    shown = record if args.json else record[list(_SHOWN)]
    print_rows(
        json.loads(shown.to_json(orient="records", date_format="iso", date_unit="s")), args.json
    )
    if record.empty:
        remark("No such verdict is on record.")
    return 0
