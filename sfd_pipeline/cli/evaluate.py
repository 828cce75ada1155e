"""sfd evaluate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sfd_pipeline.cli.choice import add_model_options, chosen_model
from sfd_pipeline.cli.output import check_target, print_json, print_table, progress_bars, say


def arguments(parser: ArgumentParser) -> None:
    """Score a model on another labelled data set."""
    parser.add_argument("dataset", type=Path, help="a folder of labelled recordings")
    add_model_options(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write each verdict and its label")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_core.data.setup import read_setup
    from sfd_core.evaluation.evaluate import evaluate_dataset
    from sfd_core.evaluation.export import write_csv
    from sfd_pipeline.store.home import Home

    check_target(args.csv, header="file,unit,group,faults,seen,")
    model = chosen_model(args, [args.dataset])
    with progress_bars() as progress:
        evaluation = evaluate_dataset(model, args.dataset, Home.resolve(args.home).cache, progress)
    if args.csv:
        write_csv(evaluation.to_frame(), args.csv)
    data = "simulated" if read_setup(args.dataset).simulated else "real"
    if args.json:
        print_json(evaluation.summary() | {"data": data})
        return 0
    say(f"Model {model.model_id} on {args.dataset} ({data} data):")
    for sentence in evaluation.headline():
        say(sentence)
    say(f"F-measure: {evaluation.metrics()['f_measure']:.3f}", "")
    print_table(evaluation.per_fault().reset_index(names="label").to_dict("records"))
    return 0
