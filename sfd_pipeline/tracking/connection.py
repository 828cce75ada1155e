"""Connecting to MLflow, which is imported only then."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from sfd_core.storage.files import write_atomically
from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking.links import outside_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient


def local_database(home: Home) -> Path | None:
    """MLflow's SQLite file, which need not exist yet; None if its store is of another kind."""
    if not outside_uri():
        return home.database
    file = re.fullmatch(r"sqlite:///([^?]+)", outside_uri())
    return Path(file[1]).resolve() if file else None


def connect(home: Home) -> MlflowClient:
    from mlflow import MlflowClient

    home.follow_move()
    database = local_database(home)
    if database and not database.exists():
        # A database that was created twice at once, or only in part, cannot be opened again.
        with home.lock("mlflow"):
            if not database.exists():
                _create(database, home.artifacts)
    uri = f"sqlite:///{database.as_posix()}" if database else outside_uri()
    return MlflowClient(uri, registry_uri=uri)


def _create(database: Path, artifacts: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with write_atomically(database) as draft:
        SqlAlchemyStore(f"sqlite:///{draft.as_posix()}", artifacts.as_uri()).engine.dispose()
