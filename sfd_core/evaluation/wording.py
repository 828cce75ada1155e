"""An evaluation in sentences."""

from sfd_core.evaluation.rates import CONFIDENCE, Rate, percent
from sfd_core.evaluation.results import Results


def answer(evaluation: Results) -> list[str]:
    """How many bad units would ship, and how many good ones would be rejected."""
    if evaluation.predictions.empty:
        if out_of_fold := _out_of_fold(evaluation):
            return ["No recordings were held out for testing.", *out_of_fold]
        return ["No recordings were held out for testing, so the error rates are not known."]
    exact = ", ".join(
        f"{evaluation.predictions['exact'][rows].sum():,} of {rows.sum():,} {words}"
        for kind, words in (("single", "healthy or single-fault"), ("simultaneous", "compound"))
        if (rows := evaluation.kinds[kind]).any()
    )
    return [
        _sentence(evaluation, evaluation.escapes(), "faulty", "would ship"),
        _sentence(evaluation, evaluation.false_rejects(), "good", "would be rejected"),
        f"The verdict is exactly right for {exact} recordings.",
        *_out_of_fold(evaluation),
    ]


def caveats(evaluation: Results) -> list[str]:
    """What makes the figures less than they seem."""
    total, seen = len(evaluation.predictions), evaluation.predictions["seen"].sum()
    invalid = (evaluation.predictions["verdict"] == "invalid").sum()
    untaught = list(evaluation.truth)[1 + len(evaluation.diagnoser.faults) :]
    untested = [fault for fault in evaluation.diagnoser.faults if not evaluation.truth[fault].any()]
    caveats = [
        seen
        and f"The model was trained or tuned on {seen:,} of these {total:,} recordings or "
        "their units, so these figures are too good.",
        not evaluation.by_unit
        and "The recordings do not all name their unit, so each counts as one. If several come "
        "from one gearbox, new gearboxes may fare much worse than these figures say.",
        invalid and f"{invalid:,} of {total:,} measurements are invalid; none of them passes.",
        untaught and f"The model was never taught: {', '.join(untaught)}.",
        untested and f"No recording here tests: {', '.join(untested)}.",
    ]
    return [caveat for caveat in caveats if caveat and total]


def _out_of_fold(evaluation: Results) -> list[str]:
    if not (folds := evaluation.diagnoser.cross_validation):
        return []
    rates = {
        "faulty ones would ship": folds.escape_rate,
        "good ones would be rejected": folds.false_reject_rate,
    }
    known = [f"{percent(rate)} of the {fate}" for fate, rate in rates.items() if rate >= 0]
    units = f"all {folds.units:,} training units" if folds.units > 1 else "one training unit"
    return [f"Out of fold, over {units}, {' and '.join(known)}."]


def _sentence(evaluation: Results, rate: Rate, state: str, fate: str) -> str:
    things = "units" if evaluation.by_unit else "recordings"
    if not rate.units:
        return f"No {state} {things} were judged, so how many {fate} is not known."
    return (
        f"{round(rate.count, 2):,g} of {rate.units:,} {state} {things} {fate}: "
        f"{percent(rate.value)} ({percent(CONFIDENCE)} interval {rate.interval()})."
    )
