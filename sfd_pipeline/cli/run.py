"""sfd run"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sfd_pipeline.cli.output import check_target, print_json, progress_bars, remark, say

if TYPE_CHECKING:
    import dagster as dg

_OPTIONS = ("preset", "test_size", "seed", "false_reject_budget")
_MOST_FILES = 10


def arguments(parser: ArgumentParser) -> None:
    """Train on a data set, test the model, and register it."""
    add = parser.add_argument
    add("dataset", nargs="?", type=Path, help="a folder of recordings; default: a simulated demo")
    add("--preset", choices=("auto", "psbelm", "hmlc"), help="default: the champion's, else auto")
    add("--test-size", type=float, metavar="F", help="share of units held out; 0 for none")
    add("--seed", type=int, metavar="N", help="seeds the split and the models")
    add("--false-reject-budget", type=float, metavar="F", help="share of good units to reject")
    add("--default-options", action="store_true", help="do not keep the champion's options")
    add("--export", type=Path, metavar="FILE", help="also save this run's model here")
    add("--dask", metavar="ADDRESS", help="a Dask scheduler; default: SFD_DASK_ADDRESS")
    parser.set_defaults(command=command)


def command(args: Namespace) -> int:
    from sfd_pipeline.graph import build_definitions
    from sfd_pipeline.orchestration.instance import execute
    from sfd_pipeline.orchestration.resources import BenchResource
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.store.options import DEFAULT_OPTIONS, describe, settings_from
    from sfd_pipeline.store.training import Training

    options = {name: vars(args)[name] for name in _OPTIONS if vars(args)[name] is not None}
    for_papers = settings_from(options).follows_papers
    config = options | {"default_options": args.default_options}
    check_target(args.export, suffix=".sfd", header="PK")
    home = Home.resolve(args.home)
    store = home.papers_demo() if for_papers and not args.dataset else home.dataset(args.dataset)
    with progress_bars() as progress:
        store.ensure_folder(progress)
        job = build_definitions(BenchResource.of(store, args.dask), progress).resolve_job_def(
            "retrain"
        )
        result = execute(store.home, job, {"ops": {"raw_signals": {"config": config}}})

    training = Training.of_run(store, result.run_id)
    model = result.output_for_node("optimal_threshold")
    features = result.output_for_node("wpt_entropy_features")
    facts = training.facts()
    summary = {
        "report": training.report,
        "model_id": model.model_id,
        "mlflow_run_id": facts["mlflow_run_id"],
        "f_measure": facts["metrics"].get("f_measure"),
        "features_computed": features.computed,
        "dataset": store.name,
        "options": training.options,
        "warning": facts["warning"],
        **{
            key: facts[key]
            for key in ("data", "version", "promoted", "decision", "metrics", "headline")
        },
        "notes": model.notes,
        "left_out": features.rejected.query("faults != ''")[["file", "problem"]].to_dict("records"),
    }
    if summary["warning"]:
        (remark if args.json else say)(f"WARNING: {summary['warning']}")
    _warn(result, summary["left_out"])
    if args.export:
        model.save(args.export)
    if args.json:
        print_json(summary)
        return 0

    say(f"Trained `{training.options['preset']}` on {store.folder} ({facts['data']} data).")
    say(f"  Options: {describe(training.options)}.")
    if training.options != DEFAULT_OPTIONS | options:
        say("  Those that you did not give are the champion's; --default-options drops them.")
    for sentence in (*summary["headline"], *model.notes):
        say(f"  {sentence}")
    _print_f_measures(summary["metrics"])
    say(f"Model {model.model_id} is version {facts['version']} of {store.name}.")
    say(f"  {facts['decision']}")
    if not facts["promoted"]:
        say(f"  To use it all the same: sfd promote {facts['version']} --dataset {store.name}")
    if args.export:
        say(f"Exported: {args.export}")
    say(f"Report: {training.report}")
    return 0


def _print_f_measures(metrics: dict[str, float]) -> None:
    """Only with faulty units: without, a model that passes everything would score 1."""
    scores = [
        f"{metrics[prefix + 'f_measure']:.3f} {where}"
        for prefix, where in (("", "on the test set"), ("out_of_fold/", "out of fold"))
        if {f"{prefix}f_measure", f"{prefix}escape_rate"} <= metrics.keys()
    ]
    if scores:
        say(f"  F-measure: {', '.join(scores)}.")


def _warn(result: dg.ExecuteInProcessResult, left_out: list[dict[str, Any]]) -> None:
    for row in left_out[:_MOST_FILES]:
        remark(f"Left out {row['file']}: {row['problem']}")
    failed = {each.check_name for each in result.get_asset_check_evaluations() if not each.passed}
    if "data_quality" in failed or len(left_out) > _MOST_FILES:
        remark("The data set has warnings; `sfd check` lists them.")
    if failed - {"data_quality"}:
        remark("Recent healthy recordings have drifted from the champion's baseline.")
