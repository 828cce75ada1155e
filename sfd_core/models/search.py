"""The measure by which the 2015 paper chooses its wavelet and level."""

from sfd_core.features.examples import NEVER_HELD_OUT, Examples
from sfd_core.models.sbelm.classifier import SBELMClassifier
from sfd_core.settings import Settings


def held_out_accuracy(examples: Examples, settings: Settings) -> float:
    """The share of windows whose class a standard SBELM names, with their fold held out."""
    features, right = examples.features.values, 0
    for fold in set(examples.fold) - {NEVER_HELD_OUT}:
        held = examples.fold == fold
        model = SBELMClassifier(settings.n_hidden, guided=False, random_state=settings.seed)
        model.fit(features[~held], examples.label[~held])
        right += int((model.predict(features[held]) == examples.label[held]).sum())
    return right / len(features)
