"""Fixed limits are the user's policy, so a data set's models take those that are in force now."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

from sfd_core.data.machine_keys import Limits
from sfd_core.data.setup import SETUP_FILE, read_setup
from sfd_core.diagnoser import Diagnoser
from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking.connection import connect, local_database

_TAG = "sfd.limits"


class LimitsInForce:
    """Those in dataset.toml. Where that is out of reach, those that the last run found there."""

    def __init__(self, home: Home, name: str) -> None:
        self._home, self._name = home, name
        self._store = home.in_its_folder(name)
        self._published: str | None = None

    def apply(self, model: Diagnoser) -> Diagnoser:
        """Without asking MLflow. Raises SfdError if dataset.toml has a mistake."""
        if self._store and (self._store.folder / SETUP_FILE).is_file():
            return model.with_limits(read_setup(self._store.folder).limits)
        if self._published:
            return model.with_limits((keys := json.loads(self._published)) and Limits(**keys))
        return model

    def refresh(self) -> LimitsInForce:
        """Ask MLflow for those of the last run."""
        if not (database := local_database(self._home)):
            self._published = connect(self._home).get_registered_model(self._name).tags.get(_TAG)
            return self
        # Importing MLflow for this one look would double the time of `sfd diagnose`.
        query = "SELECT max(value) FROM registered_model_tags WHERE name = ? AND key = ?"
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            (self._published,) = connection.execute(query, [self._name, _TAG]).fetchone()
        return self


def publish_limits(home: Home, name: str, limits: Limits | None) -> None:
    """For a bench that has MLflow's champion, but not the data set's folder."""
    connect(home).set_registered_model_tag(name, _TAG, json.dumps(limits and asdict(limits)))
