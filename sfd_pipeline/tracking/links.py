"""Where Dagster and MLflow are to be found."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `sfd --help` imports this module for the ports
    from sfd_pipeline.store.home import Home

HOST = "127.0.0.1"
MLFLOW_PORT, DAGSTER_PORT = 5000, 3000
_RUNS_VIEW = "?workflowType=machine_learning"  # or MLflow opens its GenAI view, which has no scores


def outside_uri() -> str:
    """The store that the user has named instead of the home's own; empty if none."""
    return os.environ.get("MLFLOW_TRACKING_URI", "")


def has_server() -> bool:
    return outside_uri().startswith(("http://", "https://"))


def mlflow_url(home: Home) -> str:
    """The address of the UI. A password in the tracking URI is left out."""
    if url := os.environ.get("SFD_MLFLOW_URL"):
        return url
    if has_server():
        scheme, rest = outside_uri().rstrip("/").split("://", 1)
        return f"{scheme}://{rest.rpartition('@')[2]}"
    return f"http://{HOST}:{home.ports().get('mlflow', MLFLOW_PORT)}"


def dagster_url(home: Home) -> str:
    port = home.ports().get("dagster", DAGSTER_PORT)
    return os.environ.get("SFD_DAGSTER_URL") or f"http://{HOST}:{port}"


def mlflow_link(home: Home, page: str) -> str:
    """A link to a page of MLflow, such as `experiments/1/runs`."""
    return f"{mlflow_url(home)}/#/{page}{_RUNS_VIEW}"
