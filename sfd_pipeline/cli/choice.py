"""The options that say which model, or whose models, a command is about."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sfd_core.errors import ModelError
from sfd_pipeline.cli.output import remark

if TYPE_CHECKING:
    from sfd_core.diagnoser import Diagnoser
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.tracking.registry import Registry


def add_dataset_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dataset",
        dest="owner",
        metavar="DATASET",
        help="the data set (folder or name) whose models are meant, if several have some",
    )


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="FILE_OR_URI",
        help="a .sfd file, an MLflow URI or a version; default: the champion",
    )
    add_dataset_option(parser)


def chosen_model(args: Namespace, paths: Sequence[Path]) -> Diagnoser:
    """The model that is to judge `paths`. A champion that was not asked for is named."""
    return named_model(args, "champion" if args.model is None else args.model, paths)


def named_model(args: Namespace, model: str, paths: Sequence[Path]) -> Diagnoser:
    """The model behind `champion`, a version, a file or a URI."""
    if model.endswith(".sfd") and os.path.isfile(model):  # noqa: PTH113
        from sfd_core.diagnoser import Diagnoser

        return Diagnoser.load(model)  # without the imports that a home needs
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.tracking.limits import with_limits_in_force
    from sfd_pipeline.tracking.lookup import CHAMPION, load_model, registered_name

    if model == CHAMPION:
        return chosen_champion(args, paths)[0]
    home = Home.resolve(args.home)
    if model.isdecimal():
        registry = chosen_registry(args, paths)
        return with_limits_in_force(
            registry.load(registry.version(int(model))), home, registry.name
        )
    found, name = load_model(home, model), registered_name(model)
    return with_limits_in_force(found, home, name) if name else found


def chosen_champion(args: Namespace, paths: Sequence[Path]) -> tuple[Diagnoser, Path]:
    """The champion that is to judge `paths`, and its data set's folder in the home."""
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.tracking.limits import with_limits_in_force
    from sfd_pipeline.tracking.lookup import champions, load_model

    home = Home.resolve(args.home)
    sources = champions(home)
    name = _chosen_name(home, sources, args.owner, paths)
    announce_champion(name, asked=bool(args.owner))
    model = with_limits_in_force(load_model(home, sources[name]), home, name)
    return model, home.place(name)


def announce_champion(name: str, *, asked: bool) -> None:
    from sfd_pipeline.store.home import DEMOS

    if name in DEMOS:
        remark(
            "This is the DEMO's champion. It knows one simulated gearbox, and its verdicts mean "
            "nothing for any other. Train on your own recordings with `sfd run DATASET`."
        )
    elif not asked:
        remark(f"Using the champion of {name}.")


def chosen_registry(args: Namespace, paths: Sequence[Path] = ()) -> Registry:
    from sfd_pipeline.store.home import Home
    from sfd_pipeline.tracking.lookup import registered_models
    from sfd_pipeline.tracking.registry import Registry

    home = Home.resolve(args.home)
    names = [model.name for model in registered_models(home)]
    return Registry(home, _chosen_name(home, names, args.owner, paths))


def _chosen_name(
    home: Home, names: Collection[str], wanted: str | None, paths: Sequence[Path]
) -> str:
    """The data set whose models are meant. The demo's judge other recordings only if named."""
    from sfd_pipeline.store.home import DEMOS
    from sfd_pipeline.tracking.lookup import choose_dataset

    name = choose_dataset(home, names, wanted, paths)
    inside = all(path.resolve().is_relative_to(home.path / name) for path in paths)
    if name in DEMOS and not wanted and not inside:
        raise ModelError(
            "Only the demo has a model, and it knows nothing but one simulated gearbox. Train on "
            f"your own recordings with `sfd run DATASET`, or ask for it with --dataset {name}."
        )
    return name
