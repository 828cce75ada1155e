"""MiniRocket with ridge, run in the peers' environment."""

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def classify(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    """Ridge scores of `test`, one column a label; `labels` is a (recordings, labels) indicator."""
    rocket = MiniRocket(n_jobs=-1, random_state=0).fit(train)
    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-1, 5, 13)))
    ridge.fit(rocket.transform(train), labels)
    return {"scores": ridge.decision_function(rocket.transform(test))}
