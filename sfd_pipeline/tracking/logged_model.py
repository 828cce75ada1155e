"""Logging a model in MLflow's own format."""

import tempfile
from importlib.metadata import version as installed_version
from pathlib import Path

import mlflow.pyfunc

import sfd_core
from sfd_core.diagnoser import Diagnoser
from sfd_pipeline.tracking import sfd_served
from sfd_pipeline.tracking.lookup import MODEL_FILE
from sfd_pipeline.tracking.runs import TrackedRun

_SERVING_NEEDS = (
    *("mlflow", "numba", "numpy", "pandas", "pyarrow", "pydantic", "pywavelets", "scipy"),
    "threadpoolctl",
)


def log_model(run: TrackedRun, diagnoser: Diagnoser, folder: str) -> str:
    """Log a model that loads and serves where sfd is not installed. Returns its URI."""
    with tempfile.TemporaryDirectory() as temporary:
        file, model = Path(temporary, MODEL_FILE), Path(temporary, "model")
        diagnoser.save(file)
        mlflow.pyfunc.save_model(
            str(model),
            loader_module=Path(sfd_served.__file__).stem,
            data_path=str(file),
            code_paths=[str(Path(sfd_core.__file__).parent), sfd_served.__file__],
            pip_requirements=[f"{name}=={installed_version(name)}" for name in _SERVING_NEEDS],
        )
        run.client.log_artifacts(run.id, str(model), folder)
    return f"{run.info.artifact_uri}/{folder}"
