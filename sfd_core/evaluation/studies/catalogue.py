"""The studies by name. Each takes `Trials.open(folder)`."""

from collections.abc import Callable

from sfd_core.evaluation.studies.classifiers import classifiers
from sfd_core.evaluation.studies.hidden_nodes import hidden_nodes
from sfd_core.evaluation.studies.result import StudyResult
from sfd_core.evaluation.studies.stability import stability
from sfd_core.evaluation.studies.threshold import threshold
from sfd_core.evaluation.studies.trials import Trials
from sfd_core.evaluation.studies.wavelets import wavelets

STUDIES: dict[str, Callable[[Trials], StudyResult]] = {
    "wavelets": wavelets,
    "hidden-nodes": hidden_nodes,
    "threshold": threshold,
    "classifiers": classifiers,
    "stability": stability,
}
