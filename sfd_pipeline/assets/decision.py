"""Whether a training's model becomes the champion. docs/operation.md lists the rules."""

from typing import Any

import pandas as pd

from sfd_core.decision.levels import require_measurable
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import DatasetError, ForeignModelError, ModelError
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.store.training import Training
from sfd_pipeline.tracking.promotion import Decision, Judge, contest
from sfd_pipeline.tracking.registry import Registry, decision_on, number


def decide(
    registry: Registry,
    training: Training,
    model: Diagnoser,
    warning: str,
    labelled: pd.DataFrame,
    judge: Judge,
) -> Decision:
    """`warning` is the model's quality warning. A decision that was carried out is final."""
    if made := decision_on(registry.version_of(training, model.model_id)):
        earlier = training.has("evaluation_report") and training.load("evaluation_report", Decision)
        return Decision(made.promote, made.reason, earlier.against if earlier else None)
    version = registry.champion()
    against = number(version) if version else None
    if warning:
        return Decision(False, warning, against)
    if not version:
        return Decision(True, "There was no champion, as for the first model of a data set.")
    try:
        champion = registry.load(version)
        require_measurable(model.limits, champion.extractor, model.extractor.drivetrain)
    except ForeignModelError as error:
        return Decision(False, f"The champion cannot be compared: {error}", against)
    except (ModelError, DatasetError) as error:
        return Decision(True, f"The champion is unusable: {error}", against)
    if model.model_id == champion.model_id:
        # MLflow serves a model with the limits that it was logged with.
        if model.limits != champion.limits:
            return Decision(True, "It is the champion, with today's fixed limits.", against)
        return Decision(False, "It is the same model as the champion.", against)
    if _judged_before(training, registry.options(version)):
        reason = "The data is unchanged, so the earlier decision or the choice by hand stands."
        return Decision(False, reason, against)
    return Decision(*contest(model, champion, labelled, judge), against)


def note_as_judged(training: Training, champion_options: dict[str, Any]) -> None:
    """Record in the data set's state that this training's data and options have had their turn."""
    store, facts = training.store, training.facts()
    changes: dict[str, Any] = {
        "judged_data": _data_and_code(training),
        "judged_options": [*_judged_options(training), training.options],
    }
    # After a trial with other options, the champion's own still have to meet this data.
    if training.options == champion_options:
        changes |= {"trained": facts["content"], "checked": facts.get("problems")}
    store.keep_recordings(training.load("raw_signals", pd.DataFrame))
    store.update_state(**changes)


def _judged_before(training: Training, champion_options: dict[str, Any]) -> bool:
    """Whether the training only repeats a question. This is what lets a choice by hand stand.

    MLflow leaves no trace when somebody moves an alias, so the choice itself cannot be seen.
    """
    judged = _judged_options(training)
    retrained = training.store.state().get("trained") == training.facts()["content"]
    return training.options in judged or bool(
        judged and retrained and training.options == champion_options
    )


def _judged_options(training: Training) -> list[dict[str, Any]]:
    """The options that have been judged since the data, or sfd itself, last changed."""
    state = training.store.state()
    return state["judged_options"] if state.get("judged_data") == _data_and_code(training) else []


def _data_and_code(training: Training) -> str:
    return f"{training.facts()['content']} {CODE_VERSION}"
