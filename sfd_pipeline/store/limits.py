"""Fixed limits are the user's policy, so a data set's models take them from its dataset.toml."""

from sfd_core.data.setup import SETUP_FILE, read_setup
from sfd_core.diagnoser import Diagnoser
from sfd_pipeline.store.home import DatasetStore


def with_limits_in_force(model: Diagnoser, store: DatasetStore | None) -> Diagnoser:
    """Where the file is out of reach, the model keeps those that it has. Raises SfdError."""
    if not (store and (store.folder / SETUP_FILE).is_file()):
        return model
    return model.with_limits(read_setup(store.folder).limits)
