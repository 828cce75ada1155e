"""Connecting to MLflow, which is imported only then."""

from typing import TYPE_CHECKING

from sfd_core.data.files import write_atomically
from sfd_pipeline.home import Home
from sfd_pipeline.links import outside_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient

DATABASE = "mlflow.db"


def connect(home: Home) -> "MlflowClient":
    from mlflow import MlflowClient

    database = home.path / DATABASE
    if not outside_uri() and not database.exists():
        # A database that was created twice at once, or only in part, cannot be opened again.
        with home.lock("mlflow"):
            if not database.exists():
                _create_database(home)
    return MlflowClient(outside_uri() or f"sqlite:///{database.as_posix()}")


def _create_database(home: Home) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with write_atomically(home.path / DATABASE) as draft:
        artifacts = (home.path / "artifacts").as_uri()
        SqlAlchemyStore(f"sqlite:///{draft.as_posix()}", artifacts).engine.dispose()
