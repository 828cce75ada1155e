"""sfd models, promote, rollback and diff"""

from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sfd_pipeline.cli.choice import add_dataset_option, chosen_registry, named_model
from sfd_pipeline.cli.diagnose import diagnose_all
from sfd_pipeline.cli.output import print_json, print_rows, print_table, remark, say

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

    from sfd_pipeline.tracking.registry import Registry


def list_arguments(parser: ArgumentParser) -> None:
    """List the registered models, and why each was promoted or not."""
    add_dataset_option(parser)
    parser.set_defaults(command=list_models)


def promote_arguments(parser: ArgumentParser) -> None:
    """Make a version the champion."""
    parser.add_argument("version", type=int, help="as `sfd models` lists it")
    add_dataset_option(parser)
    parser.set_defaults(command=promote)


def rollback_arguments(parser: ArgumentParser) -> None:
    """Bring back the version that the champion replaced."""
    add_dataset_option(parser)
    parser.set_defaults(command=roll_back)


def diff_arguments(parser: ArgumentParser) -> None:
    """List the recordings on which two models differ. Status 1 if there are any."""
    for name in ("first", "second"):
        parser.add_argument(name, help="a version, `champion`, a .sfd file or an MLflow URI")
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="recordings; default: the data set"
    )
    add_dataset_option(parser)
    parser.set_defaults(command=diff)


def list_models(args: Namespace) -> int:
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.tracking.lookup import registered_models
    from sfd_pipeline.tracking.registry import Registry

    home = Home.resolve(args.home)
    names = (
        [chosen_registry(args).name]
        if args.owner
        else [model.name for model in registered_models(home)]
    )
    if not names:
        remark(f"No model has been trained in {home.path}.")
    for registry in (Registry(home, name) for name in names):
        champion = registry.champion()
        rows = [_describe(registry, version, champion) for version in registry.versions()]
        if args.json:
            for row in rows:
                print_json({"dataset": registry.name} | row)
        else:
            say(f"{registry.name}: {registry.folder()}")
            print_table([row | {"champion": "yes" * row["champion"]} for row in rows])
        if (store := home.named(registry.name)) and (failure := store.state().get("failure")):
            remark(f"The last run on {registry.name} failed. {failure}")
    return 0


def _describe(
    registry: Registry, version: ModelVersion, champion: ModelVersion | None
) -> dict[str, Any]:
    from sfd_pipeline.store.options import describe
    from sfd_pipeline.tracking.runs import find_run

    run, options = find_run(registry.client, version.run_id), registry.options(version)
    metrics = run.data.metrics if run else {}
    trained = datetime.fromtimestamp(version.creation_timestamp / 1000)
    return {
        "version": int(version.version),
        "champion": bool(champion and champion.version == version.version),
        "model_id": version.tags.get("model_id"),
        "trained": trained.isoformat(" ", "minutes"),
        "preset": options["preset"],
        "options": describe({key: value for key, value in options.items() if key != "preset"}),
        **{name: metrics.get(name) for name in ("f_measure", "escape_rate")},
        "decision": " ".join(version.tags.get(key, "") for key in ("decision", "by_hand")).strip(),
    }


def promote(args: Namespace) -> int:
    return _announce(chosen_registry(args).promote_by_hand(args.version), args)


def roll_back(args: Namespace) -> int:
    return _announce(chosen_registry(args).roll_back(), args)


def _announce(champion: ModelVersion, args: Namespace) -> int:
    name, version, model_id = champion.name, int(champion.version), champion.tags.get("model_id")
    if args.json:
        print_json({"dataset": name, "version": version, "model_id": model_id})
    else:
        say(f"Version {version} (model {model_id}) is now the champion of {name}.")
    return 0


def diff(args: Namespace) -> int:
    from sfd_core.data.dataset.sources import find_recordings

    models = [named_model(args, each, args.paths) for each in (args.first, args.second)]
    recordings = find_recordings(args.paths or [chosen_registry(args).folder()])
    diagnoses = ((j.evidence.diagnosis for j in diagnose_all(m, recordings)) for m in models)
    first, second = (["+".join(d.faults) or d.verdict for d in each] for each in diagnoses)
    rows = [
        {"file": str(recording.path), "first": one, "second": other}
        for recording, one, other in zip(recordings, first, second, strict=True)
        if one != other
    ]
    print_rows(rows, args.json)
    remark(f"The verdicts differ on {len(rows):,} of {len(recordings):,} recordings.")
    return 1 if rows else 0
