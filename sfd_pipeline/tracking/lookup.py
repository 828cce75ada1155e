"""From what the user names, or leaves unsaid, to a model. Only its `.sfd` file is ever opened."""

import re
import sqlite3
import tempfile
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ModelError
from sfd_pipeline.store.home import DEMO, Home
from sfd_pipeline.tracking.connection import connect, local_database

if TYPE_CHECKING:
    from mlflow.entities.model_registry import RegisteredModel

CHAMPION = "champion"
MODEL_FILE = "model.sfd"
FOLDER_TAG = "sfd.folder"


def registered_models(home: Home) -> list["RegisteredModel"]:
    """One for each data set; a shared server holds other people's too."""
    if (database := local_database(home)) and not database.exists():
        return []
    return connect(home).search_registered_models(f"tags.`{FOLDER_TAG}` LIKE '%'", 1000)


def champions(home: Home) -> dict[str, str]:
    """The URI of each champion, by the name of its data set."""
    database = local_database(home)
    if not (database and database.exists()):
        return {
            model.name: f"models:/{model.name}/{model.aliases[CHAMPION]}"
            for model in registered_models(home)
            if CHAMPION in model.aliases
        }
    # Importing MLflow for this one look would double the time of `sfd diagnose`.
    query = (
        "SELECT name, source FROM registered_model_aliases "
        "JOIN model_versions USING (name, version) WHERE alias = ?"
    )
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return dict(connection.execute(query, [CHAMPION]))


def choose_dataset(
    home: Home, names: Collection[str], wanted: str | None, paths: Sequence[Path] = ()
) -> str:
    """Which of `names` is meant: the `wanted` one, the one holding `paths`, or the only one."""
    if not names:
        raise ModelError(f"No model has been trained in {home.path}. Train one with `sfd run`.")
    choices = f"Choose with --dataset FOLDER, or one of these names: {', '.join(sorted(names))}."
    if wanted:
        name = wanted if wanted in names else home.dataset(wanted).name
        if name not in names:
            raise ModelError(f"The data set {wanted} has no champion in {home.path}. {choices}")
        return name
    folders = {path if path.is_dir() else path.parent for path in paths}
    owners = {_owner(home, names, folder) for folder in folders}
    if len(owners) == 1 and (owner := owners.pop()):
        return owner
    own, *others = set(names) - {DEMO} or {DEMO}
    if others:
        raise ModelError(f"Several data sets have a champion. {choices}")
    return own


def _owner(home: Home, names: Collection[str], path: Path) -> str | None:
    around = (home.dataset(folder).name for folder in (path, *path.resolve().parents))
    return next((name for name in around if name in names), None)


def load_model(home: Home, source: str) -> Diagnoser:
    """Load a model file, or the one inside the MLflow model at a URI."""
    if not re.match(r"[A-Za-z][\w+.-]+:/", source):
        return Diagnoser.load(source)
    # Resolved here, because MLflow's download would ask its global registry and not the home's.
    if match := re.fullmatch(r"models:/([^/@]+)([/@])([\w-]+)/?", source):
        client, (name, kind, key) = connect(home), match.groups()
        find = client.get_model_version_by_alias if kind == "@" else client.get_model_version
        source = str(find(name, key).source)
    elif source.startswith("models:"):
        raise ModelError(f"{source} is neither models:/NAME/VERSION nor models:/NAME@ALIAS.")
    uri = source if source.endswith(".sfd") else f"{source.rstrip('/')}/data/{MODEL_FILE}"
    if uri.startswith("file:"):
        return Diagnoser.load(url2pathname(urlsplit(uri).path))

    from mlflow.artifacts import download_artifacts

    store = connect(home).tracking_uri
    with tempfile.TemporaryDirectory() as folder:
        return Diagnoser.load(download_artifacts(uri, dst_path=folder, tracking_uri=store))
