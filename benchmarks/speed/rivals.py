"""The peers' side of each comparison. This runs in their environment."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.speed.timing import best, once


def entropy(**series: np.ndarray) -> dict[str, Any]:
    """For each series: the seconds of EntropyHub and of NeuroKit2, and EntropyHub's value."""
    from EntropyHub import FuzzEn
    from neurokit2 import entropy_fuzzy

    def measure(x: np.ndarray) -> tuple[float, float, float]:
        def hub() -> float:
            return FuzzEn(x, m=2, r=((0.2 * x.std()) ** 2, 2))[0][-1]

        kit = best(lambda: entropy_fuzzy(x, dimension=2, tolerance=0.2 * x.std()), runs=2)
        return best(hub, runs=2), kit, hub()

    return {name: measure(x) for name, x in series.items()}


def relevance_vectors(
    X: np.ndarray, y: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
) -> dict[str, Any]:
    """fastrvm at its fastest: by itself it sets each class against all, and may not converge."""
    from fastrvm import RVC
    from sklearn.multiclass import OneVsOneClassifier

    model = OneVsOneClassifier(RVC(max_iter=300))
    return {"seconds": once(lambda: model.fit(X, y)), "accuracy": model.score(X_test, y_test)}


def minirocket(recordings: np.ndarray) -> dict[str, Any]:
    """The seconds that the fitted transform takes for each of the (recordings, channels, n)."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    rocket = MiniRocket(random_state=0).fit(recordings)
    return {"seconds": [best(partial(rocket.transform, x[None]), seconds=0) for x in recordings]}
