"""The code version of the assets. Dagster marks those that another version made as out of date."""

from sfd_core import __version__
from sfd_core.features import table
from sfd_core.storage import model_file
from sfd_pipeline.store.home import DatasetStore

CODE_VERSION = f"{__version__}-features{table.FORMAT}-model{model_file.FORMAT}"


def is_diagnosed_by(store: DatasetStore, champion: str | None) -> bool:
    """Whether the data set's latest verdicts are those of this champion and of this code."""
    state = store.state()
    same_code = not champion or state.get("diagnosed_with") == CODE_VERSION
    return same_code and state.get("diagnosed_by") == champion
