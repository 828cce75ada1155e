"""Links are stored with their port. These are brought up to date when `sfd ui` starts."""

import re

import dagster as dg

from sfd_pipeline.store.home import DatasetStore
from sfd_pipeline.tracking.connection import connect
from sfd_pipeline.tracking.links import HOST, dagster_url, mlflow_url
from sfd_pipeline.tracking.runs import experiment_id

_LOCAL_ADDRESS = re.compile(rf"http://{re.escape(HOST)}:\d+")


def relink(instance: dg.DagsterInstance, store: DatasetStore) -> None:
    if not store.state().get("failure"):  # or the failed assets would look as if they were mended
        _relink_assets(instance, mlflow_url(store.home))
    client, dagster = connect(store.home), dagster_url(store.home)
    for run in client.search_runs([experiment_id(store.home, store.name)]):
        note = run.data.tags.get("mlflow.note.content", "")
        if (updated := re.sub(_LOCAL_ADDRESS.pattern + "(?=/runs/)", dagster, note)) != note:
            client.set_tag(run.info.run_id, "mlflow.note.content", updated)


def _relink_assets(instance: dg.DagsterInstance, mlflow: str) -> None:
    """Events cannot be changed, so an asset's latest one is reported again with the new links."""
    for event in instance.get_latest_materialization_events(instance.all_asset_keys()).values():
        if not (event and (latest := event.asset_materialization)):
            continue
        links = {
            name: dg.MetadataValue.url(_LOCAL_ADDRESS.sub(mlflow, value.url))
            for name, value in latest.metadata.items()
            if isinstance(value, dg.UrlMetadataValue) and value.url
        }
        if any(link != latest.metadata[name] for name, link in links.items()):
            instance.report_runless_asset_event(latest.with_metadata({**latest.metadata, **links}))
