"""A data set's models in MLflow's registry. The alias `champion` alone says which is in use."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ModelError
from sfd_pipeline.store.home import Home
from sfd_pipeline.store.options import DEFAULT_OPTIONS, options_of
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking import sfd_served
from sfd_pipeline.tracking.connection import connect
from sfd_pipeline.tracking.logged_model import log_model
from sfd_pipeline.tracking.lookup import CHAMPION, FOLDER_TAG, load_model
from sfd_pipeline.tracking.promotion import Decision
from sfd_pipeline.tracking.runs import TrackedRun, mark_champion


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
        """Where the data set lies. A PC that only uses a server's models has no record of it."""
        if store := self.home.named(self.name):
            return store.folder
        return Path(self.client.get_registered_model(self.name).tags[FOLDER_TAG])

    def versions(self, condition: str = "") -> list[ModelVersion]:
        """Oldest first."""
        query = f"name = '{self.name}'" + (condition and f" AND {condition}")
        return sorted(self.client.search_model_versions(query), key=number)

    def version(self, wanted: int) -> ModelVersion:
        if found := self.versions(f"version_number = {wanted}"):
            return found[0]
        raise ModelError(f"{self.name} has no version {wanted}; `sfd models` lists them.")

    def version_of(self, training: Training, model_id: str) -> ModelVersion | None:
        """The version under which this training has registered this model."""
        facts = training.facts()
        for version in self.versions(f"tags.model_id = '{model_id}'"):
            same_run = version.run_id == facts.get("mlflow_run_id")
            if same_run or number(version) == facts.get("version"):
                return version
        return None

    def champion(self) -> ModelVersion | None:
        model = self._model()
        if model and CHAMPION in model.aliases:
            return self.client.get_model_version(self.name, model.aliases[CHAMPION])
        return None

    def load(self, version: ModelVersion) -> Diagnoser:
        return load_model(self.home, str(version.source))

    def options(self, version: ModelVersion | None) -> dict[str, Any]:
        """The options that a version was trained with; the defaults if there is no version."""
        if not version:
            return DEFAULT_OPTIONS
        if "options" in version.tags:
            return json.loads(version.tags["options"])
        # Versions of format 1 have no such tag.
        store = self.home.named(self.name)
        for facts in (training.facts() for training in (Training.all(store) if store else ())):
            if facts.get("mlflow_run_id") == version.run_id:
                return DEFAULT_OPTIONS | facts["options"]
        with suppress(ModelError):
            return options_of(self.load(version).settings)
        return DEFAULT_OPTIONS

    def register(self, training: Training, run: TrackedRun, diagnoser: Diagnoser) -> ModelVersion:
        """Log the training's model and give it the next version, unless it has one."""
        if known := self.version_of(training, diagnoser.model_id):
            return known
        # A training that is materialised again after an upgrade must not overwrite its old model.
        taken = self.versions(f"run_id = '{run.id}'")
        source = log_model(run, diagnoser, f"model-{diagnoser.model_id}" if taken else "model")
        if not self._model():
            self.client.create_registered_model(self.name, description=sfd_served.USAGE)
        self.client.set_registered_model_tag(self.name, FOLDER_TAG, str(training.store.folder))
        tags = {"model_id": diagnoser.model_id, "options": json.dumps(training.options)}
        return self.client.create_model_version(self.name, source, run.id, tags)

    def carry_out(self, decision: Decision, version: ModelVersion) -> Decision:
        """Act on a decision once, and only while the champion is the one that it was about."""
        if made := decision_on(version):
            return made
        with self._lock():
            champion = self.champion()
            changed = champion and number(champion) not in (decision.against, number(version))
            if decision.promote and changed:
                decision = Decision(False, "The champion was changed during the comparison.")
            if decision.promote:
                self._promote(version)
            self._tag(version, "decision", str(decision))
        return decision

    def promote_by_hand(self, wanted: int) -> ModelVersion:
        with self._lock():
            version = self.version(wanted)
            self._choose_by_hand(version, "Promoted by hand.")
            self._promote(version)
        self.mark_champion()
        return version

    def roll_back(self) -> ModelVersion:
        """Bring back the version that the champion replaced. Each call goes one further back."""
        with self._lock():
            champion = self.champion()
            if not champion or not (version := self._predecessor(champion)):
                raise ModelError(
                    f"{self.name} has no earlier champion to go back to. `sfd promote` makes any "
                    "version the champion."
                )
            self._choose_by_hand(version, f"Brought back by hand from version {champion.version}.")
            self.client.set_registered_model_alias(self.name, CHAMPION, version.version)
        self.mark_champion()
        return version

    def mark_champion(self) -> None:
        """Show among MLflow's runs which one trained the champion."""
        with self._lock():
            champion = self.champion()
            mark_champion(self.client, self.name, champion.run_id if champion else None)

    def _predecessor(self, champion: ModelVersion) -> ModelVersion | None:
        """Whom it replaced. If that is deleted or not on record, the last one promoted before."""
        versions = {number(version): version for version in self.versions()}
        if replaced := versions.get(int(champion.tags.get("replaced", 0))):
            return replaced
        earlier = [version for n, version in versions.items() if n < number(champion)]
        return next((v for v in reversed(earlier) if (d := decision_on(v)) and d.promote), None)

    def _tag(self, version: ModelVersion, key: str, value: str) -> None:
        self.client.set_model_version_tag(self.name, version.version, key, value)

    def _promote(self, version: ModelVersion) -> None:
        """Make `version` the champion, and note whom it replaced."""
        champion = self.champion()
        if champion and number(champion) != number(version):
            self._tag(version, "replaced", str(champion.version))
        self.client.set_registered_model_alias(self.name, CHAMPION, version.version)

    def _choose_by_hand(self, version: ModelVersion, note: str) -> None:
        self.load(version)  # a model that cannot be opened must not become the champion
        self._tag(version, "by_hand", note)


def number(version: ModelVersion) -> int:
    """A server gives it as text, and a database as a number."""
    return int(version.version)


def decision_on(version: ModelVersion | None) -> Decision | None:
    """The decision that was carried out when the version was registered."""
    text = version.tags.get("decision") if version else None
    return Decision.parse(text) if text else None
