"""From one log-odds for each pair of classes to one score for each class.

Pairs are in the order of `itertools.combinations`; a positive logit favours the first class.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfd_core.models.sbelm.network import sigmoid

_SURE = 300.0  # logits are capped here, so that the odds stay finite


def fuse(pair_logits: ArrayLike, class_counts: ArrayLike) -> NDArray[np.float64]:
    """Each class's mean chance against the others, weighted by the pairs' sample counts.

    This is the papers' fusion (2023, eq. 19). A row of the (n, classes) result does not sum
    to one: with balanced classes it sums to half their number.
    """
    wins = sigmoid(np.asarray(pair_logits, dtype=np.float64))
    first, second = pair_members(wins.shape[1])
    pair_counts = (first + second) @ np.asarray(class_counts)
    votes = (wins * pair_counts) @ first + ((1 - wins) * pair_counts) @ second
    return votes / (pair_counts @ (first + second))


def couple(pair_logits: ArrayLike) -> NDArray[np.float64]:
    """Class probabilities (n, classes) that sum to one.

    The odds against a class are the sum of each other class's odds against it. That is exact when
    the pairs agree, and a pair that never saw the true class, whose answer is arbitrary, cannot
    outvote the pairs that did.
    """
    odds = np.exp(np.clip(np.asarray(pair_logits, dtype=np.float64), -_SURE, _SURE))
    first, second = pair_members(odds.shape[1])
    scores = 1 / (1 + (1 / odds) @ first + odds @ second)
    return scores / scores.sum(axis=1, keepdims=True)


@lru_cache(maxsize=4)
def pair_members(n_pairs: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Two (pairs, classes) indicators: of each pair's first class, and of its second."""
    n_classes = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    first, second = np.triu_indices(n_classes, 1)
    return np.eye(n_classes)[first], np.eye(n_classes)[second]
