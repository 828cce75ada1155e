"""The model that the service judges with, which follows the champion while the service runs."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import ModelError, SfdError
from sfd_core.storage.files import write_atomically
from sfd_pipeline.errors import user_message
from sfd_pipeline.store.home import Home
from sfd_pipeline.tracking.limits import LimitsInForce
from sfd_pipeline.tracking.lookup import load_model

_LOOK_SECONDS = 1.0
_log = logging.getLogger(__name__)


class InUse(NamedTuple):
    model: Diagnoser
    source: str
    """Its file or URI; empty while it is a copy that was kept."""


class ServiceModel:
    """`locate` gives the file or URI of the model that should be in use now.

    A copy of each model is kept in `folder`: for the evidence behind its verdicts, and, with
    `may_resume`, to start from when MLflow is away. Without `limits`, a model keeps its own.
    """

    in_use: InUse

    def __init__(
        self,
        home: Home,
        folder: Path,
        locate: Callable[[], str],
        limits: LimitsInForce | None,
        *,
        may_resume: bool,
    ) -> None:
        self._home, self._folder, self._locate = home, folder, locate
        self._limits, self._may_resume = limits, may_resume
        self._about_champion = self._about_limits = ""
        self._turn = threading.Lock()
        try:
            source = self._look()
            model = load_model(home, source)
        except Exception as error:
            if not (may_resume and last_champion(folder).exists()):
                raise
            model, source = Diagnoser.load(last_champion(folder)), ""
            self._note(error)
        if limits:
            limits.read_file(model)  # no limits are known yet that could stand in for a mistake
        self._take(model, source)

    @property
    def trouble(self) -> str:
        """Why the model in use may not be the champion, or its limits not those in force."""
        return f"{self._about_champion} {self._about_limits}".strip()

    def current(self) -> Diagnoser:
        """The model for the next verdict. A mistake in dataset.toml leaves it its last limits."""
        with self._turn:
            model, source = self.in_use
            if not self._limits:
                return model
            try:
                self._limits.read_file(model)
                fresh, self._about_limits = self._limits.apply(model), ""
            except (SfdError, OSError) as error:
                fresh, self._about_limits = model, f"The last good limits are in use. {error}."
            if fresh.limits != model.limits:
                self.in_use = InUse(fresh, source)
                with suppress(OSError):  # a full disk must not bring the old limits back
                    self._keep(fresh)
            return self.in_use.model

    def follow(self, stop: threading.Event) -> None:
        """Until `stop`, take over each new champion. No verdict waits for this."""
        while not stop.wait(_LOOK_SECONDS):
            try:
                if (source := self._look()) != self.in_use.source:
                    self._take(load_model(self._home, source), source)
                    _log.warning("Now judging with model %s.", self.in_use.model.model_id)
                self._about_champion = ""
            except Exception as error:  # whatever befalls MLflow, the bench goes on
                self._note(error)
            self.current()  # so that the page warns of a mistake before the next unit

    def by_id(self, model_id: str) -> Diagnoser:
        if (model := self.in_use.model).model_id == model_id:
            return model
        if not (path := self._folder / "models" / f"{model_id}.sfd").exists():
            raise ModelError(
                f"The service has never used model {model_id}, which gave this verdict. "
                "`sfd diagnose --report` with --model shows the evidence."
            )
        return Diagnoser.load(path)

    def _look(self) -> str:
        source = self._locate()
        if self._limits:
            self._limits.read_published()
        return source

    def _take(self, model: Diagnoser, source: str) -> None:
        self._keep(model := self._limits.apply(model) if self._limits else model)
        with self._turn:
            self.in_use = InUse(model, source)

    def _keep(self, model: Diagnoser) -> None:
        model.save(copy := self._folder / "models" / f"{model.model_id}.sfd")
        if self._may_resume:
            with write_atomically(last_champion(self._folder)) as draft:
                draft.write_bytes(copy.read_bytes())

    def _note(self, error: Exception) -> None:
        cause = user_message(error) or type(error).__name__
        trouble = f"The last known champion is in use. {cause}"
        if trouble != self._about_champion:
            _log.warning("%s", trouble)
        self._about_champion = trouble


def last_champion(folder: Path) -> Path:
    return folder / "champion.sfd"
