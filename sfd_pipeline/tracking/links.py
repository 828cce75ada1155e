"""Where Dagster and MLflow are to be found."""

import os

HOST = "127.0.0.1"
MLFLOW_PORT, DAGSTER_PORT = 5000, 3000


def outside_uri() -> str:
    """The store that the user has named instead of the home's own; empty if none."""
    return os.environ.get("MLFLOW_TRACKING_URI", "")


def has_server() -> bool:
    return outside_uri().startswith(("http://", "https://"))


def mlflow_url() -> str:
    """The address of the UI, for links. A password in the tracking URI is left out."""
    if url := os.environ.get("SFD_MLFLOW_URL"):
        return url
    if has_server():
        scheme, rest = outside_uri().rstrip("/").split("://", 1)
        return f"{scheme}://{rest.rpartition('@')[2]}"
    return f"http://{HOST}:{MLFLOW_PORT}"


def dagster_url() -> str:
    return os.environ.get("SFD_DAGSTER_URL") or f"http://{HOST}:{DAGSTER_PORT}"
