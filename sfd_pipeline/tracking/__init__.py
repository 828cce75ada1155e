"""MLflow: runs, the model registry and the served model."""
