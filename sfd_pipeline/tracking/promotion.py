"""Whether a new model replaces the champion. The rules are listed in docs/operation.md."""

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

Judge = Callable[[Diagnoser, pd.DataFrame], Evaluation]
"""Scores a model on survey rows."""


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str
    against: int | None = None
    """The version that was the champion then."""

    def __str__(self) -> str:
        return f"{'Promoted to champion' if self.promote else 'Not promoted'}. {self.reason}"

    def save(self, path: Path) -> None:
        write_document(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Decision":
        return cls(**read_document(path))


def contest(
    challenger: Diagnoser, champion: Diagnoser, test: pd.DataFrame, judge: Judge
) -> tuple[bool, str]:
    """Whether `challenger` wins on the held-out survey rows `test`, and why."""
    if challenger.model_id == champion.model_id:
        return False, "It is the same model as the champion."
    gained = sorted(set(challenger.faults) - set(champion.faults))
    lost = [  # a misspelt label that has been corrected is no loss
        fault
        for fault in sorted(set(champion.faults) - set(challenger.faults))
        if not any(look_alike(fault, known) for known in (NORMAL, *challenger.faults))
    ]
    if lost and not gained and not challenger.covers(champion):
        return False, f"It no longer knows {', '.join(lost)}, which the test set cannot show."
    if test.empty:
        return False, "There is no test set on which to show that it is no worse."

    fair = test[~(champion.has_seen(test) | challenger.has_seen(test))]
    if len(fair) < min(len(test), ENOUGH_RECORDINGS):
        return False, (
            f"Only {len(fair)} of the {len(test)} test recordings are new to both models, too few "
            "to show that it is no worse."
        )
    new, old = judge(challenger, fair), judge(champion, fair)
    blind = _files(old, "invalid") - _files(new, "invalid")
    if len(blind) > len(fair) / 2:
        return True, f"The champion cannot judge {len(blind)} of {len(fair)} held-out recordings."

    # A whole fault relabelled as healthy is more likely a slip in the sheet than a finding.
    named = old.predictions["predicted"].map(lambda text: bool({*text.split("+")} & {*lost}))
    passed = new.predictions["file"][new.predictions["verdict"] == "pass"]
    if dropped := set(old.predictions["file"][named]) & set(passed):
        return False, (
            f"It no longer knows {', '.join(lost)}, and passes {len(dropped)} held-out recordings "
            "in which the champion finds that."
        )

    # What the champion cannot judge, or was never taught, must not hide losses on the rest.
    untaught = {row.file for row in fair.itertuples() if {*parse_faults(row.faults)} & {*gained}}
    escaped, escaped_before = _files(new, "escape") - blind, _files(old, "escape")
    f_new, f_old = new.metrics()["f_measure"], old.metrics()["f_measure"]
    reason = (
        f"On {len(fair)} held-out recordings that neither has seen, its F-measure is {f_new:.3f} "
        f"against the champion's {f_old:.3f}, and {len(escaped)} faulty ones pass against "
        f"{len(escaped_before)}."
    )
    if gained:
        reason += f" It adds {', '.join(gained)}."
    if len(escaped - untaught) > len(escaped_before - untaught):
        return False, f"{reason} It lets more units with the champion's faults ship."
    tested = {fault for text in fair["faults"] for fault in parse_faults(text)}
    if f_new == f_old and (untested := [fault for fault in gained if fault not in tested]):
        return (
            False,
            f"{reason} No held-out recording has {', '.join(untested)}, so a tie is not enough.",
        )
    return f_new >= f_old and len(escaped) <= len(escaped_before), reason


def _files(evaluation: Evaluation, outcome: str) -> set[str]:
    predictions = evaluation.predictions
    return set(predictions["file"][predictions["outcome"] == outcome])
