"""Fixed limits are the user's policy, so a data set's models take those that are in force now."""

import json
import sqlite3
from contextlib import closing

from sfd_core.data.limits import Limits
from sfd_core.data.setup import SETUP_FILE, read_setup
from sfd_core.decision.levels import require_measurable
from sfd_core.diagnoser import Diagnoser
from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking.connection import connect, local_database

_TAG = "sfd.limits"


class LimitsInForce:
    """Those in dataset.toml. While that is out of reach, the latest that were seen or published."""

    def __init__(self, home: Home, name: str) -> None:
        self._home, self._name = home, name
        store = home.in_their_folders().get(name)
        self._file = store and store.folder / SETUP_FILE
        self._published: str | None = None
        self._known = False
        self._limits: Limits | None = None

    def read_published(self) -> None:
        """Ask MLflow for those that the last run found."""
        if database := local_database(self._home):
            # Importing MLflow for this one look would double the time of `sfd diagnose`.
            query = "SELECT max(value) FROM registered_model_tags WHERE name = ? AND key = ?"
            with closing(sqlite3.connect(database, timeout=60)) as connection:
                (text,) = connection.execute(query, [self._name, _TAG]).fetchone()
        else:
            text = connect(self._home).get_registered_model(self._name).tags.get(_TAG)
        if text and text != self._published:
            self._published = text
            table = json.loads(text)
            self._known, self._limits = True, None if table is None else Limits.of(table)

    def read_file(self, model: Diagnoser) -> None:
        """Raises SfdError, and changes nothing, if the file's limits cannot be applied to it."""
        # An editor empties a file for a moment when it saves it.
        if self._file and self._file.is_file() and self._file.stat().st_size:
            setup = read_setup(self._file.parent)
            require_measurable(setup.limits, model.extractor, setup.drivetrain)
            self._known, self._limits = True, setup.limits

    def apply(self, model: Diagnoser) -> Diagnoser:
        """If none have been found, it keeps those that it was saved with."""
        return model.with_limits(self._limits) if self._known else model


def with_limits_in_force(model: Diagnoser, home: Home, name: str) -> Diagnoser:
    limits = LimitsInForce(home, name)
    limits.read_published()
    limits.read_file(model)
    return limits.apply(model)


def publish_limits(home: Home, name: str, limits: Limits | None) -> None:
    """For a bench that has MLflow's champion, but not the data set's folder."""
    connect(home).set_registered_model_tag(name, _TAG, json.dumps(limits and limits.table()))
