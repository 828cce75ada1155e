"""MLflow: runs, the model registry, who becomes champion, and the served model."""
