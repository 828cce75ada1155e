"""The given drawing against others. In doubt, the given one stands."""

import math

import numpy as np

from sfd_core.drawing.claims import claims_of, support
from sfd_core.drawing.corrections import Corrections, Drawing
from sfd_core.drawing.sample import Sample, too_fast

# A claim's support counts between these two, so that no loud one outvotes the others, and a faint
# one is not taken for an absent one.
_ABSENT, _CERTAIN = 0.5, 1.25
_BETTER, _AS_GOOD = 0.6, 0.3  # the support that another drawing must have more, and that ties
_OFF_SPEED = 1.5  # the support that a unit of log speed off the stated one costs
_OF_A_MESH = 5  # clear harmonics; vanes and rotor bars have fewer


def best_of(sample: Sample, others: Corrections) -> dict[str, Drawing]:
    """Those that fit best, if that is clearly better than the given one."""
    drawings, gains = dict(others), {}
    for words, other in drawings.items():
        given = _supports(sample, sample.drawing, other)
        found = _supports(sample, other, sample.drawing)
        # Many slight gains may be chance, so something that was absent must have turned up.
        if sum(found <= 0) < sum(given <= 0):
            gains[words] = found.sum() - given.sum()
    enough = max(_BETTER, max(gains.values(), default=0) - _AS_GOOD)
    ranked = sorted(gains, key=lambda words: -round(gains[words], 2))
    return {words: drawings[words] for words in ranked if gains[words] >= enough}


def is_proven(sample: Sample, other: Drawing) -> bool:
    """Whether it has more for it than a few lines, which something undescribed could give."""
    given = sample.drawing

    def shown(drawing: Drawing, rival: Drawing, kind: str, harmonics: int = 1) -> int:
        heights = [view.heights for view in sample.views(drawing)]
        found = support(drawing.drivetrain, heights, rival.drivetrain, harmonics)
        return sum(c.kind == kind and found[c.subject] >= 1 for c in claims_of(drawing.drivetrain))

    return (
        shown(other, given, "gear") > shown(given, other, "gear")
        or shown(other, given, "mesh", _OF_A_MESH) > shown(given, other, "mesh")
        or (sample.is_timed and _supports(sample, given, other)[-1] <= 0)
    )


def _supports(sample: Sample, drawing: Drawing, rival: Drawing) -> np.ndarray:
    """For each claim, and last for the stated speed; 0 for what is absent."""
    views = sample.views(drawing)
    found = support(drawing.drivetrain, [view.heights for view in views], rival.drivetrain)
    off = np.nan_to_num(abs(math.log(too_fast(views))))
    return np.clip([*found.values(), _CERTAIN - _OFF_SPEED * off], _ABSENT, _CERTAIN) - _ABSENT
