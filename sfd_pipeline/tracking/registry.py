"""A data set's models in MLflow's registry. The alias `champion` is the one record of who leads."""

import tempfile
from importlib.metadata import version as installed_version
from pathlib import Path

import mlflow.pyfunc
from filelock import FileLock
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

import sfd_core
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ModelError
from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking import sfd_served
from sfd_pipeline.tracking.connection import connect
from sfd_pipeline.tracking.lookup import CHAMPION, FOLDER_TAG, MODEL_FILE, load_model
from sfd_pipeline.tracking.promotion import Decision
from sfd_pipeline.tracking.runs import TrackedRun

_SERVING_NEEDS = (
    *("mlflow", "numba", "numpy", "pandas", "pyarrow", "pydantic", "pywavelets", "scipy"),
    "threadpoolctl",
)


class Registry:
    def __init__(self, home: Home, name: str) -> None:
        self.home, self.name = home, name
        self.client = connect(home)

    def _lock(self) -> FileLock:
        """Hold it between looking at the champion and replacing it."""
        return self.home.lock(f"{self.name}.champion")

    def _model(self) -> RegisteredModel | None:
        return next(iter(self.client.search_registered_models(f"name = '{self.name}'")), None)

    def folder(self) -> Path:
        """Where the data set lies."""
        return Path(self.client.get_registered_model(self.name).tags[FOLDER_TAG])

    def versions(self, condition: str = "") -> list[ModelVersion]:
        """Oldest first."""
        query = f"name = '{self.name}'" + (condition and f" AND {condition}")
        return sorted(self.client.search_model_versions(query), key=number)

    def version(self, wanted: int) -> ModelVersion:
        if found := self.versions(f"version_number = {wanted}"):
            return found[0]
        raise ModelError(f"{self.name} has no version {wanted}; `sfd models` lists them.")

    def champion(self) -> ModelVersion | None:
        model = self._model()
        if model and CHAMPION in model.aliases:
            return self.client.get_model_version(self.name, model.aliases[CHAMPION])
        return None

    def load_champion(self) -> Diagnoser:
        if not (version := self.champion()):
            raise ModelError("There is no champion yet. Materialize all assets first.")
        return self.load(version)

    def load(self, version: ModelVersion) -> Diagnoser:
        return load_model(self.home, str(version.source))

    def register(self, run: TrackedRun, diagnoser: Diagnoser, folder: Path) -> ModelVersion:
        """Log the run's model and give it the next version, unless it has one."""
        if known := self.versions(f"run_id = '{run.id}'"):
            return known[0]
        _log_model(run, diagnoser)
        if not self._model():
            self.client.create_registered_model(
                self.name, {FOLDER_TAG: str(folder)}, sfd_served.USAGE
            )
        source, tags = f"{run.info.artifact_uri}/model", {"model_id": diagnoser.model_id}
        return self.client.create_model_version(self.name, source, run.id, tags)

    def carry_out(self, decision: Decision, version: ModelVersion) -> Decision:
        """Act on a decision once, and only while the champion is the one that it was about."""
        with self._lock():
            champion = self.champion()
            leader = number(champion) if champion else None
            if "decision" in version.tags:
                return Decision(leader == number(version), "It was registered before.")
            if leader not in (decision.against, number(version)):
                decision = Decision(False, "The champion was changed during the comparison.")
            if decision.promote:
                self._promote(version)
            self._note(version, decision=str(decision))
        return decision

    def _note(self, version: ModelVersion, **tags: str) -> None:
        for key, value in tags.items():
            self.client.set_model_version_tag(self.name, version.version, key, value)

    def _promote(self, version: ModelVersion) -> None:
        """Make `version` the champion, and note whom it replaced."""
        champion = self.champion()
        if champion and number(champion) != number(version):
            self._note(version, replaced=str(champion.version))
        self.client.set_registered_model_alias(self.name, CHAMPION, version.version)

    def promote_by_hand(self, wanted: int) -> ModelVersion:
        with self._lock():
            version = self.version(wanted)
            self._overrule(version, "Promoted by hand.")
            self._promote(version)
        return version

    def roll_back(self) -> ModelVersion:
        """Bring back the version that the champion replaced. Each call goes one further back."""
        with self._lock():
            champion = self.champion()
            if not champion or "replaced" not in champion.tags:
                raise ModelError(f"{self.name} has no earlier champion to go back to.")
            version = self.version(int(champion.tags["replaced"]))
            self._overrule(version, f"Brought back by hand from version {champion.version}.")
            self.client.set_registered_model_alias(self.name, CHAMPION, version.version)
        return version

    def _overrule(self, version: ModelVersion, decision: str) -> None:
        self.load(version)  # a model that cannot be opened must not become the champion
        self._note(version, by_hand=decision)

    def overruled(self, champion: ModelVersion, model_id: str) -> bool:
        """Whether somebody chose `champion` by hand although this very model was there to take."""
        return "by_hand" in champion.tags and bool(self.versions(f"tags.model_id = '{model_id}'"))


def number(version: ModelVersion) -> int:
    """A server gives it as text, and a database as a number."""
    return int(version.version)


def _log_model(run: TrackedRun, diagnoser: Diagnoser) -> None:
    """Log a model that loads and serves where sfd is not installed."""
    with tempfile.TemporaryDirectory() as temporary:
        file, model = Path(temporary, MODEL_FILE), Path(temporary, "model")
        diagnoser.save(file)
        mlflow.pyfunc.save_model(
            str(model),
            loader_module=Path(sfd_served.__file__).stem,
            data_path=str(file),
            code_paths=[str(Path(sfd_core.__file__).parent), sfd_served.__file__],
            pip_requirements=[f"{name}=={installed_version(name)}" for name in _SERVING_NEEDS],
        )
        run.client.log_artifacts(run.id, str(model), "model")
