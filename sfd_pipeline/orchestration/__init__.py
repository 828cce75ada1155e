"""What Dagster needs around the assets: resources, run config, IO manager and instance."""
