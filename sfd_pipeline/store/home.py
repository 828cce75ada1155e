"""The one folder that holds all state, and each data set's place in it."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import AcquireReturnProxy, FileLock

from sfd_core.data.cache import Cache, Progress, cache_key
from sfd_core.errors import DatasetError, SfdError
from sfd_pipeline.store.documents import read_document, write_document

DEMO = "demo"


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def resolve(cls, path: str | Path | None = None) -> "Home":
        """`path`, else SFD_HOME, else `.sfd` in the working directory."""
        folder = Path(path or os.environ.get("SFD_HOME") or ".sfd").expanduser().resolve()
        if re.search(r"\?|%[0-9A-Fa-f]{2}", str(folder)):  # they are put into database URLs
            raise SfdError(
                f"Dagster and MLflow cannot keep their databases in {folder}, because of the ? or "
                "the % in it. Name another folder with --home."
            )
        return cls(folder)

    @property
    def cache(self) -> Cache:
        return Cache(self.path / "cache")

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which ends with its process however that ends."""
        (self.path / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / "locks" / f"{name}.lock")

    def dataset(self, folder: str | Path | None = None) -> "DatasetStore":
        """The place of the data set in `folder`, or of the demo."""
        return DatasetStore(self, Path(folder or self.path / DEMO).expanduser().resolve())

    def datasets(self) -> list["DatasetStore"]:
        """Those that have been run, the latest last."""
        states = sorted(self.path.glob("datasets/*/state.json"), key=os.path.getmtime)
        return [self.dataset(read_document(state)["folder"]) for state in states]

    def latest_dataset(self) -> "DatasetStore":
        """The data set that was run last, else the demo."""
        return [self.dataset(), *self.datasets()][-1]


@dataclass(frozen=True)
class DatasetStore:
    """What the home keeps about the data set in `folder`. Nothing is written to `folder` itself."""

    home: Home
    folder: Path

    @property
    def name(self) -> str:
        """Names its experiment and registered model; safe in a path, a URI and a filter."""
        if self.folder == self.home.path / DEMO:
            return DEMO
        plain = unicodedata.normalize("NFKD", self.folder.name.lower()).encode("ascii", "ignore")
        words = "-".join(re.findall("[a-z0-9]+", plain.decode()))[:40] or "data"
        return f"{words}-{cache_key(os.path.normcase(self.folder))[:8]}"

    @property
    def path(self) -> Path:
        return self.home.path / "datasets" / self.name

    def ensure_folder(self, progress: Progress | None = None) -> None:
        """Write the demo if it is wanted and not there; refuse a folder that cannot be used."""
        if self.name == DEMO and not self.folder.exists():
            from sfd_core.data.simulation.final_drive import write_dataset

            with self.home.lock("simulation"):
                if not self.folder.exists():
                    write_dataset(self.folder, progress=progress)
        if not self.folder.is_dir():
            raise DatasetError(f"{self.folder} is not a folder. A data set is a folder.")
        if self.home.path.is_relative_to(self.folder):
            inside = self.home.path.relative_to(self.folder).parts
            if not any(part.startswith(".") for part in inside):
                raise DatasetError(
                    f"The home {self.home.path} lies in the data set, where its files would be "
                    "taken for recordings. Name another with --home."
                )

    def acquire_lock(self, timeout: float = -1) -> AcquireReturnProxy:
        """Lock the data set. The queue lock keeps the sensor from overtaking a waiting run."""
        with self.home.lock(f"{self.name}.queue").acquire(timeout):
            return self.home.lock(self.name).acquire(timeout)

    def state(self) -> dict[str, Any]:
        """What the last runs left: their options, the content that they saw, any failure."""
        return read_document(self.path / "state.json")

    def update_state(self, **changes: Any) -> None:
        """Change the state. The caller must hold the data set's lock."""
        state = self.state() | {"folder": str(self.folder)} | changes
        write_document(self.path / "state.json", state)
