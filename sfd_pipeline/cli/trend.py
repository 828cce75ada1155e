"""sfd trend"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sfd_core.storage.files import write_atomically
from sfd_pipeline.cli.choice import add_model_options, chosen_model
from sfd_pipeline.cli.output import check_target, print_json, print_table, progress_bars, say


def arguments(parser: ArgumentParser) -> None:
    """Show each unit's severity and findings over time, and when a rise began."""
    add = parser.add_argument
    add("dataset", type=Path, help="a folder of recordings that have a time")
    add("--unit", metavar="ID", help="only this unit, with each of its recordings")
    add("--report", type=Path, metavar="FILE", help="write the plots as an HTML page")
    add_model_options(parser)
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_pipeline.store.entry import findings_text
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.store.record import Record
    from sfd_pipeline.trends import overview, read_trends, trend_page

    check_target(args.report, suffix=".html", header="<!doctype html>")
    store = Home.resolve(args.home).dataset(args.dataset)
    store.ensure_folder()
    args.owner = args.owner or str(args.dataset)
    model = chosen_model(args, [args.dataset])
    with progress_bars() as progress:
        found = read_trends(
            store.home, Record(store.path), store.folder, model, args.unit, progress
        )
    if args.report:
        with write_atomically(args.report) as draft:
            draft.write_text(trend_page(found, model, store.folder.name), encoding="utf-8")
    if args.json:
        for trend in found:
            print_json(trend.summary())
        return 0
    if len(found) == 1:
        print_table(
            [
                {name: row[name] for name in ("time", "file", "verdict", "severity")}
                | {"faults": "+".join(row["faults"]), "findings": findings_text(row["findings"])}
                for row in found[0].summary()["history"]
            ]
        )
        say("")
    print_table(overview(found))
    if args.report:
        say(f"Report: {args.report}")
    return 0
