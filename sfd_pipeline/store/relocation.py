"""MLflow stores absolute paths. These are rewritten when the home has been moved or copied."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def relocate(database: Path, artifacts: Path) -> Path | None:
    """Point the database at the folder `artifacts`. Returns the folder that it named before."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        # The default experiment, whose id is 0, lies in the folder that the database was made with.
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        old, new = connection.execute(query).fetchone()[0].rpartition("/")[0], artifacts.as_uri()
        if old == new or not old.startswith("file:"):
            return None
        for table, column in _PATH_COLUMNS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": f"{old}/", "new": f"{new}/"},
            )
    return local_path(old)


def local_path(uri: str) -> Path:
    """The path in a `file:` URI."""
    return Path(url2pathname(urlsplit(uri).path))
