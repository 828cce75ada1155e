"""The contest between a new model and the champion. docs/operation.md lists the rules."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from sfd_core.data.labels.names import NORMAL, look_alike, parse_faults
from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.evaluate import Evaluation
from sfd_pipeline.store.documents import read_document, write_document

ENOUGH_RECORDINGS = 10
"""The least that a comparison needs when the champion has seen part of the test set."""
CROSS_VALIDATION_NOISE = 0.05
"""Two trainings on nearly the same recordings differ by up to this much in the F-measure."""
_PROMOTED, _NOT_PROMOTED = "Promoted to champion", "Not promoted"

type Judge = Callable[[Diagnoser, pd.DataFrame], Evaluation]
"""Scores a model on survey rows."""


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str
    against: int | None = None
    """The version that was the champion then."""

    def __str__(self) -> str:
        return f"{_PROMOTED if self.promote else _NOT_PROMOTED}. {self.reason}"

    @classmethod
    def parse(cls, text: str) -> Decision:
        outcome, _, reason = text.partition(". ")
        return cls(outcome == _PROMOTED, reason)

    def save(self, path: Path) -> None:
        write_document(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Decision:
        return cls(**read_document(path))


def contest(
    challenger: Diagnoser, champion: Diagnoser, labelled: pd.DataFrame, judge: Judge
) -> tuple[bool, str]:
    """Whether `challenger` wins, and why. `labelled` holds its training's survey rows."""
    test = labelled[labelled["split"] == "test"]
    unseen = test[~(champion.has_seen(test) | challenger.has_seen(test))]
    # Every later training follows the champion's preset, so a trial must not win by luck.
    same_preset = challenger.settings.name == champion.settings.name
    enough = min(len(test), ENOUGH_RECORDINGS) if same_preset else ENOUGH_RECORDINGS
    held_out = len(unseen) >= enough > 0
    recordings = unseen if held_out else labelled
    new, old = judge(challenger, recordings), judge(champion, recordings)
    if loss := _lost_faults(new, old):
        return False, loss

    # A champion rejects whatever it cannot judge or was never taught, which is no merit.
    taught = recordings["faults"].map(lambda text: {*parse_faults(text)} <= {*champion.faults})
    comparable = set(recordings["file"][taught]) - _files(old, "invalid")
    escapes, escapes_before = (len(_files(each, "escape") & comparable) for each in (new, old))
    f_new, f_old = new.metrics()["f_measure"], old.metrics()["f_measure"]
    basis = (
        f"On {len(recordings)} held-out recordings that neither has seen"
        if held_out
        else f"Too few test recordings are new to both. On all {len(recordings)} recordings"
    )
    reason = (
        f"{basis}, its F-measure is {f_new:.3f} against the champion's {f_old:.3f}. Of those "
        f"with the champion's faults, it passes {escapes} and the champion {escapes_before}."
    )
    if gained := sorted({*challenger.faults} - {*champion.faults}):
        reason += f" It adds {', '.join(gained)}."
    if f_new < f_old or escapes > escapes_before:
        return False, reason
    if not held_out and (drop := _worse_in_cross_validation(challenger, champion, f_old)):
        return False, f"{reason} {drop}"
    if f_new > f_old:
        return True, reason

    tested = {fault for text in recordings["faults"] for fault in parse_faults(text)}
    if untested := [fault for fault in gained if fault not in tested]:
        objection = f"Nothing tests {', '.join(untested)}"
    elif not same_preset:
        objection = "It has another preset"
    elif not held_out and not challenger.covers(champion):
        objection = "It lacks some of the champion's units"
    else:
        return True, reason
    return False, f"{reason} {objection}, so a tie is not enough."


def _lost_faults(new: Evaluation, old: Evaluation) -> str:
    """A sentence if the new model has lost a fault by what looks like an accident."""
    challenger, champion = new.diagnoser, old.diagnoser
    lost = {  # a misspelt label that has been corrected is no loss
        fault
        for fault in {*champion.faults} - {*challenger.faults}
        if not any(look_alike(fault, known) for known in (NORMAL, *challenger.faults))
    }
    loss = f"It no longer knows {', '.join(sorted(lost))}"
    renamed = {*challenger.faults} - {*champion.faults}
    if lost and not renamed and not challenger.covers(champion):
        return f"{loss}, whose recordings are gone."
    # A whole fault relabelled as healthy is more likely a slip in the sheet than a finding.
    named = old.predictions["predicted"].map(lambda text: bool({*text.split("+")} & lost))
    passed = new.predictions["file"][new.predictions["verdict"] == "pass"]
    if dropped := set(old.predictions["file"][named]) & set(passed):
        return f"{loss}, and passes {len(dropped)} recordings in which the champion finds that."
    return ""


def _worse_in_cross_validation(challenger: Diagnoser, champion: Diagnoser, f_today: float) -> str:
    """A model fits even wrong labels on its own recordings, but not on the folds that it left out.

    `f_today`, the champion's F-measure on today's labels, stands in for a score that it lacks or
    that was about other faults.
    """
    new, old = challenger.cross_validation, champion.cross_validation
    bar = old.f_measure if old and challenger.faults == champion.faults else f_today
    # Fixed limits count in cross-validation, and must not decide the contest.
    if (
        new
        and challenger.limits == champion.limits
        and new.f_measure < bar - CROSS_VALIDATION_NOISE
    ):
        return f"But in cross-validation it reaches only {new.f_measure:.3f} against {bar:.3f}."
    return ""


def _files(evaluation: Evaluation, outcome: str) -> set[str]:
    predictions = evaluation.predictions
    return set(predictions["file"][predictions["outcome"] == outcome])
