"""The one folder that holds all state, and each data set's place in it."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import AcquireReturnProxy, FileLock

from sfd_core.data.cache import Cache, Progress
from sfd_core.errors import DatasetError, SfdError
from sfd_pipeline.store.documents import read_document, write_document
from sfd_pipeline.store.identity import KnownRecording, lies_in, name_for, recognise
from sfd_pipeline.store.relocation import relocate

if TYPE_CHECKING:
    import pandas as pd

DEMO, PAPERS_DEMO = "demo", "demo-final-drive"
DEMOS = (DEMO, PAPERS_DEMO)
"""The simulated data sets in a home. Each lies in the folder of its name."""
NO_DATASET = "bench"
"""The name under which the verdicts of a model from elsewhere are recorded."""


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def resolve(cls, path: str | Path | None = None) -> Home:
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

    @property
    def database(self) -> Path:
        """MLflow's, unless the user has named another store."""
        return self.path / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.path / "artifacts"

    def ports(self) -> dict[str, int]:
        """Those of the last `sfd ui`, by server."""
        return read_document(self.path / "ports.json")

    def keep_ports(self, ports: dict[str, int]) -> None:
        write_document(self.path / "ports.json", ports)

    def follow_move(self) -> None:
        """Mend the paths in MLflow's database if the home has been moved or copied."""
        if self.database.exists() and (old := relocate(self.database, self.artifacts)):
            for path in self._state_files():
                # A state of the first release does not say where its home was.
                write_document(path, {"home": str(old.parent)} | read_document(path))

    def dataset(self, folder: str | Path | None = None) -> DatasetStore:
        """The place of the data set that `folder` holds, or of the demo."""
        folder = Path(folder or self.path / DEMO).expanduser().resolve()
        if self.is_demo(folder):
            return DatasetStore(self, folder, folder.name)
        stores = [store for store in self.datasets() if store.name not in DEMOS]
        taken = {store.name for store in stores}
        known = recognise(stores, folder)
        return DatasetStore(self, folder, known.name if known else name_for(folder, taken))

    def is_demo(self, folder: Path) -> bool:
        return folder.parent == self.path and folder.name in DEMOS

    def papers_demo(self) -> DatasetStore:
        """The demo for the papers' presets and studies, which need compounds to tune on."""
        demo = self.dataset()
        return demo if demo.is_final_drive() else self.dataset(self.path / PAPERS_DEMO)

    def datasets(self) -> list[DatasetStore]:
        """Those that have been run, the latest last."""
        self.follow_move()
        return [self._stored(path) for path in self._state_files()]

    def named(self, name: str) -> DatasetStore | None:
        return next((store for store in self.datasets() if store.name == name), None)

    def in_their_folders(self) -> dict[str, DatasetStore]:
        """By name, the data sets in whose folder no other has been run since."""
        latest = {store.folder: store for store in self.datasets()}
        return {store.name: store for store in latest.values()}

    def place(self, name: str) -> Path:
        """The folder of what is kept about a data set."""
        return self.path / "datasets" / name

    def places(self) -> list[Path]:
        """Also of data sets that were only served here, and never run."""
        return sorted(self.path.glob("datasets/*/"))

    def _state_files(self) -> list[Path]:
        return sorted(self.path.glob("datasets/*/state.json"), key=os.path.getmtime)

    def _stored(self, state_file: Path) -> DatasetStore:
        state, name = read_document(state_file), state_file.parent.name
        store = DatasetStore(
            self, self.path / name if name in DEMOS else Path(state["folder"]), name
        )
        if store.came_with_home():
            # When a whole project is moved, its data set still lies at the same place in it.
            with suppress(ValueError):  # on Windows, no relative path leads to another drive
                beside = (self.path / os.path.relpath(store.folder, state["home"])).resolve()
                if lies_in(store, beside) or (beside.is_dir() and not store.folder.exists()):
                    return replace(store, folder=beside)
        return store

    def latest_dataset(self) -> DatasetStore:
        """The data set that was run last, else the demo."""
        return [self.dataset(), *self.datasets()][-1]


@dataclass(frozen=True)
class DatasetStore:
    """What the home keeps about the data set in `folder`. Nothing is written to `folder` itself."""

    home: Home
    folder: Path
    name: str
    """Of its experiment and registered model. It stays when the folder is moved or renamed."""

    @property
    def path(self) -> Path:
        return self.home.place(self.name)

    @property
    def cache(self) -> Cache:
        return self.home.cache

    def ensure_folder(self, progress: Progress | None = None) -> None:
        """Write the demo if it is wanted and not there; refuse a folder that cannot be used."""
        if self.name in DEMOS and not self.folder.exists():
            with self.home.lock("simulation"):
                if not self.folder.exists():
                    self._write_demo(progress)
        if not self.folder.is_dir():
            raise DatasetError(f"{self.folder} is not a folder. A data set is a folder.")
        if self.home.path.is_relative_to(self.folder):
            inside = self.home.path.relative_to(self.folder).parts
            if not any(part.startswith(".") for part in inside):
                raise DatasetError(
                    f"The home {self.home.path} lies in the data set, where its files would be "
                    "taken for recordings. Name another with --home."
                )

    def is_final_drive(self) -> bool:
        """Whether this demo is the papers' machine. It stays the machine that its models know."""
        if machine := read_document(self.path / "demo.json").get("machine"):
            return machine == "final-drive"
        # The first release left no such file, and its one demo was the final drive.
        return self.name == PAPERS_DEMO or self.folder.exists() or bool(self.recordings)

    def _write_demo(self, progress: Progress | None) -> None:
        from sfd_core.data.simulation.machines import WRITERS

        machine = "final-drive" if self.is_final_drive() else "gearbox"
        write_document(self.path / "demo.json", {"machine": machine})
        WRITERS[machine](self.folder, progress=progress)

    def acquire_lock(self, timeout: float = -1) -> AcquireReturnProxy:
        """Lock the data set. The queue lock keeps the sensor from overtaking a waiting run."""
        with self.home.lock(f"{self.name}.queue").acquire(timeout):
            return self.home.lock(self.name).acquire(timeout)

    def state(self) -> dict[str, Any]:
        """What the last runs left: their options, the content that they saw, any failure."""
        return read_document(self.path / "state.json")

    def update_state(self, **changes: Any) -> None:
        """Change the state. The caller must hold the data set's lock."""
        places = {"folder": str(self.folder), "home": str(self.home.path)}
        write_document(self.path / "state.json", self.state() | places | changes)

    def came_with_home(self) -> bool:
        """Whether the home has been moved or copied since this data set's last run."""
        return self.state().get("home", str(self.home.path)) != str(self.home.path)

    @cached_property
    def recordings(self) -> list[KnownRecording]:
        """The labelled recordings of its last registered model, by which it is recognised."""
        if kept := read_document(self.path / "recordings.json"):
            return [KnownRecording(*row) for row in kept["recordings"]]
        # The first release kept them only among the outputs of a training.
        for facts in sorted(self.path.glob("trainings/*/training.json"), key=_number, reverse=True):
            if "version" in read_document(facts):
                import pandas as pd

                return _known(pd.read_parquet(facts.with_name("raw_signals.parquet")))
        return []

    def keep_recordings(self, survey: pd.DataFrame) -> None:
        write_document(self.path / "recordings.json", {"recordings": _known(survey)})


def _number(training_file: Path) -> int:
    return int(training_file.parent.name)


def _known(survey: pd.DataFrame) -> list[KnownRecording]:
    usable = survey[(survey["faults"] != "") & (survey["problem"] == "")]
    return [KnownRecording(*row) for row in usable[list(KnownRecording._fields)].to_numpy()]
