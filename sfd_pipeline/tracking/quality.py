"""The quality floor: what a model must reach to become champion without a person's say."""

import math

from sfd_core.diagnoser import Diagnoser
from sfd_core.evaluation.evaluate import Evaluation

LEAST_INFORMEDNESS = 0.2
"""Guessing gives 0 and a perfect model 1; on a small test set, luck alone gives about this much."""
FEWEST_HEALTHY_UNITS = 4
"""With fewer, one or two unlucky units would already be most of them."""


def quality_warning(evaluation: Evaluation) -> str:
    """Why the evaluated model is useless, in a sentence; empty if it is not."""
    folds = evaluation.diagnoser.cross_validation
    if folds and folds.warning:
        return folds.warning + " Check the alarm limits in dataset.toml too." * bool(
            evaluation.diagnoser.limits
        )
    rejects = evaluation.false_rejects()
    if rejects.units >= FEWEST_HEALTHY_UNITS and rejects.value > 0.5:
        limits = evaluation.diagnoser.limits
        cause = "the alarm limits in dataset.toml, and the labels" if limits else "the labels"
        return f"The model rejects {rejects.value:.0%} of the healthy units. Check {cause}."
    if _informedness(evaluation) < LEAST_INFORMEDNESS:
        return "The model is no better than chance. Check the labels and the sensors."
    return ""


def out_of_fold(model: Diagnoser) -> dict[str, float]:
    """The rates of its cross-validation, as metrics. One with nothing to count is left out."""
    if not (folds := model.cross_validation):
        return {}
    names = ("escape_rate", "false_reject_rate", "f_measure", "units")
    return {f"out_of_fold/{n}": v for n in names if not math.isnan(v := getattr(folds, n))}


def _informedness(evaluation: Evaluation) -> float:
    """Hit rate less false-alarm rate, averaged over the labels; NaN with only one class.

    Unlike the F-measure, it gives nothing for always naming the commonest class.
    """
    named, truth = evaluation.named.astype(float), evaluation.truth
    return float((named[truth].mean() - named[~truth].mean()).mean())
