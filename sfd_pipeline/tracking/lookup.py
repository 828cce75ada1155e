"""From what the user names, or leaves unsaid, to a model. Only its `.sfd` file is ever opened."""

import re
import sqlite3
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ModelError
from sfd_pipeline.store.home import DEMOS, DatasetStore, Home
from sfd_pipeline.store.identity import lies_in, name_for
from sfd_pipeline.store.relocation import local_path
from sfd_pipeline.tracking.connection import connect, local_database

if TYPE_CHECKING:
    from mlflow.entities.model_registry import RegisteredModel

CHAMPION = "champion"
MODEL_FILE = "model.sfd"
FOLDER_TAG = "sfd.folder"
_REGISTERED = re.compile(r"models:/([^/@]+)([/@])([\w-]+)/?")


class Registered(NamedTuple):
    name: str
    version: int
    source: str


def registered_models(home: Home) -> list[RegisteredModel]:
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
    home.follow_move()
    # Importing MLflow for this one look would double the time of `sfd diagnose`.
    query = (
        "SELECT name, source FROM registered_model_aliases "
        "JOIN model_versions USING (name, version) WHERE alias = ?"
    )
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return dict(connection.execute(query, [CHAMPION]))


def registered(home: Home, model_id: str) -> Registered | None:
    """Where a model that was trained in this home was first registered. No server is asked."""
    if not ((database := local_database(home)) and database.exists()):
        return None
    home.follow_move()
    query = (
        "SELECT name, version, source FROM model_version_tags "
        "JOIN model_versions USING (name, version) "
        "WHERE key = 'model_id' AND value = ? ORDER BY creation_time"
    )
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        row = connection.execute(query, [model_id]).fetchone()
    return Registered(*row) if row else None


def choose_dataset(
    home: Home, names: Collection[str], wanted: str | None, paths: Sequence[Path] = ()
) -> str:
    """Which of `names` is meant: the `wanted` one, the one holding `paths`, or the only one."""
    if not names:
        raise ModelError(
            f"There is no champion in {home.path}. Train one with `sfd run`; if you have, "
            "`sfd models` says why it was not promoted."
        )
    choices = f"Choose with --dataset FOLDER, or one of these names: {', '.join(sorted(names))}."
    if wanted:
        name = wanted if wanted in names else home.dataset(wanted).name
        if name not in names:
            raise ModelError(f"The data set {wanted} has no champion in {home.path}. {choices}")
        return name
    stores = home.datasets()
    if len({*names, *(store.name for store in stores)}) == 1:
        return min(names)
    owners = _owners(home, stores, names, paths)
    if len(owners) == 1 and (owner := owners.pop()):
        if owner not in names:
            raise ModelError(f"{owner} has no champion; `sfd models` says why. {choices}")
        return owner
    displaced = {store.name for store in stores} - home.in_their_folders().keys()
    if not (users := set(names) - set(DEMOS)):
        return next((store.name for store in reversed(stores) if store.name in names), min(names))
    own, *others = users - displaced or users
    if others:
        raise ModelError(f"Several data sets have a champion. {choices}")
    return own


def _owners(
    home: Home, stores: Sequence[DatasetStore], names: Collection[str], paths: Sequence[Path]
) -> set[str | None]:
    """The trained data sets that `paths` lie in, and None if a path lies in none."""
    trained = [store for store in reversed(stores) if store.name in names or store.recordings]

    @cache
    def owner(folder: Path) -> str | None:
        here = [store for store in trained if store.folder == folder]
        # The folder may have been renamed since the last run, and another may have its old name.
        moved_here = (s for s in trained if lies_in(s, folder) and not lies_in(s, s.folder))
        if store := next(chain((s for s in here if lies_in(s, folder)), moved_here, here), None):
            return store.name
        # A PC that only uses a server's models knows a data set by its path alone.
        if (name := folder.name if home.is_demo(folder) else name_for(folder)) in names:
            return name
        return owner(folder.parent) if folder.parent != folder else None

    return {owner((path if path.is_dir() else path.parent).resolve()) for path in paths}


def registered_name(source: str) -> str | None:
    """The data set of a `models:` URI."""
    return match[1] if (match := _REGISTERED.fullmatch(source)) else None


def resolve_uri(home: Home, source: str) -> str:
    """Where the model lies that a `models:` URI names just now. Any other source is kept."""
    # Resolved here, because MLflow's download would ask its global registry and not the home's.
    if match := _REGISTERED.fullmatch(source):
        client, (name, kind, key) = connect(home), match.groups()
        find = client.get_model_version_by_alias if kind == "@" else client.get_model_version
        return str(find(name, key).source)
    if source.startswith("models:"):
        raise ModelError(f"{source} is neither models:/NAME/VERSION nor models:/NAME@ALIAS.")
    return source


def load_model(home: Home, source: str) -> Diagnoser:
    """Load a model file, or the one inside the MLflow model at a URI."""
    if not _is_uri(source):
        return Diagnoser.load(source)
    source = resolve_uri(home, source)
    uri = source if source.endswith(".sfd") else f"{source.rstrip('/')}/data/{MODEL_FILE}"
    with _fetched(home, uri, "the model's file") as path:
        return Diagnoser.load(path)


def load_report(home: Home, model_id: str, source: str) -> str:
    """The report of the training that gave a model. It lies beside the model in MLflow."""
    if known := registered(home, model_id):
        source = known.source
    if _is_uri(source):
        uri = f"{source.rstrip('/').rpartition('/')[0]}/report.html"
        with _fetched(home, uri, "the model's report") as path:
            if path.exists():
                return path.read_text(encoding="utf-8")
    raise ModelError(f"The report of model {model_id} is not here. It lies where that was trained.")


def _is_uri(source: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+:/", source))


@contextmanager
def _fetched(home: Home, uri: str, what: str) -> Iterator[Path]:
    """An artifact of MLflow as a file on this machine."""
    if uri.startswith("file:"):
        yield local_path(uri)
        return

    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException

    store = connect(home).tracking_uri
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield Path(download_artifacts(uri, dst_path=folder, tracking_uri=store))
        except MlflowException as error:
            if not _is_listed(uri, store):
                raise ModelError(f"{uri}: {what} is not in MLflow") from error
            raise


def _is_listed(uri: str, store: str) -> bool:
    """A failed download does not tell a lost file from a server in trouble, and a listing does."""
    from mlflow.artifacts import list_artifacts

    folder, _, name = uri.rpartition("/")
    return any(Path(file.path).name == name for file in list_artifacts(folder, tracking_uri=store))
