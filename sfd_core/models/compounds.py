"""Compounds that were never recorded, built from the features of recordings that were.

Independent sources add in power. So a compound is a healthy unit plus what each of its faults
adds to one, and thousands of them cost less than reading one file.
"""

import numpy as np

from sfd_core.features.examples import FOLDS, NEVER_HELD_OUT, Examples
from sfd_core.features.schema import Features, Schema

_MIX = (0.1, 0.25, 0.4, 0.25)  # how often none, one, two and three label sets are mixed
_MILDEST, _WORST = 0.25, 1.5  # of the recorded excess power; faults mask more than they amplify
_INTERACTION = 0.4  # how much each curve's excess varies on its own, in natural logarithms
_MATCHING_SPEED = 0.03  # the relative difference at which two speeds still sound alike
_FARTHEST_SPEED = 0.1  # recordings farther apart in speed are never mixed


def synthesise(
    examples: Examples, schema: Schema, count: int, rng: np.random.Generator
) -> tuple[Features, np.ndarray, np.ndarray]:
    """Features, present faults (rows, faults) and folds of about `count` synthetic units.

    A unit's donors all come from one fold, so that it can be held out with them. Healthy and
    single-fault units are made in the same way, so that "was mixed" predicts nothing.
    """
    is_power = schema.is_power
    curve = np.unique([feature.title for feature in schema], return_inverse=True)[1][is_power]
    speed = np.nan_to_num(np.log(examples.features.rpm + 1))
    powers = np.maximum(examples.features.values[:, is_power], 1e-36)
    healthy = _healthy_at_speed(powers, speed, examples.healthy)
    fold = np.repeat(np.unique(examples.fold % FOLDS), count // FOLDS)
    donors = np.vstack(
        [_donors(examples, speed, each, count // FOLDS, rng) for each in np.unique(fold)]
    )
    base = donors[:, 0]
    mixed = np.minimum(powers[base] / healthy[base], 1)
    present = np.zeros((len(donors), len(examples.faults)), bool)
    for donor in donors.T:
        used = donor >= 0
        rows = donor[used]
        severity = rng.uniform(np.log(_MILDEST), np.log(_WORST), (len(rows), 1))
        gain = np.exp(severity + _INTERACTION * rng.normal(size=(len(rows), curve.max() + 1)))
        mixed[used] += gain.astype(np.float32)[:, curve] * np.maximum(
            powers[rows] / healthy[rows] - 1, 0
        )
        present[used] |= examples.members[examples.label[rows]]
    features = examples.features[base]
    features.values[:, is_power] = mixed * healthy[base]
    return features, present, fold


def _healthy_at_speed(powers: np.ndarray, speed: np.ndarray, healthy: np.ndarray) -> np.ndarray:
    """For each row, the geometric mean of the healthy rows nearest to it in speed."""
    steps, step = np.unique(np.round(speed / _MATCHING_SPEED), return_inverse=True)
    distance = (steps[:, None] - speed[healthy] / _MATCHING_SPEED) ** 2 / 2
    weight = np.exp(distance.min(axis=1, keepdims=True) - distance)
    weight /= weight.sum(axis=1, keepdims=True)
    return np.exp(weight @ np.log(powers[healthy])).astype(np.float32)[step]


def _donors(
    examples: Examples, speed: np.ndarray, fold: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(count, 3) rows of different label sets at one speed; -1 where a unit has fewer."""
    pool = np.flatnonzero(np.isin(examples.fold, (fold, NEVER_HELD_OUT)))
    classes = np.unique(examples.label[pool])
    # Faulty classes in random order, then the healthy one, which comes first for a healthy unit.
    size = rng.choice(len(_MIX), count, p=_MIX)
    lots = rng.random((count, len(classes)))
    lots[:, classes == 0] = np.where(size, 2, -1)[:, None]
    drawn = classes[lots.argsort(axis=1)]
    donors = np.full((count, len(_MIX) - 1), -1)
    for place in range(min(donors.shape[1], len(classes))):
        for each in classes:
            units = np.flatnonzero((drawn[:, place] == each) & ((place < size) | (place == 0)))
            rows = pool[examples.label[pool] == each]
            gap = np.abs(speed[rows] - speed[donors[units, :1]]) * (place > 0)
            pick = (rng.gumbel(size=gap.shape) - (gap / _MATCHING_SPEED) ** 2).argmax(axis=1)
            near = gap[np.arange(len(units)), pick] < _FARTHEST_SPEED
            donors[units[near], place] = rows[pick[near]]
    return donors
