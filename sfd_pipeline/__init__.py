"""The Dagster pipeline, its MLflow tracking and the `sfd` command."""

import atexit
import gc
import os

# Set here because the libraries read some of these as they are imported.
for _name, _value in {
    "DAGSTER_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default MLflow waits for minutes on a server that is dead or hangs, and so would a bench.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "7",
    "MLFLOW_UV_AUTO_DETECT": "false",  # or any uv project in the working directory is uploaded
    "OPENBLAS_NUM_THREADS": "1",  # the work is spread over recordings, and idle BLAS threads spin
}.items():
    os.environ.setdefault(_name, _value)

# Imports make many objects and no garbage. Searching them, on the way and again at the exit, would
# cost each command, and each run that Dagster launches, about a second.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
