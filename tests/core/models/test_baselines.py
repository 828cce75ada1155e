import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge

from sfd_core.models.baselines import ELM, KELM, LEARNERS, PNN, Contests


@pytest.mark.parametrize("pairwise", [False, True])
@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_tells_separate_classes_apart(name, pairwise):
    X, y = make_blobs(120, n_features=5, centers=4, random_state=0)
    learner = LEARNERS[name][0]
    scores = Contests(learner, pairwise=pairwise, seed=0).fit(X[:80], y[:80]).scores(X[80:])
    assert (scores.argmax(axis=1) == y[80:]).mean() > 0.9
    assert scores.min() >= 0 and scores.max() <= 1 + 1e-12


def test_pairwise_scores_of_balanced_classes_sum_to_half_their_number():
    X, y = make_blobs(70, centers=7, random_state=0)
    scores = Contests(PNN(), pairwise=True, seed=0).fit(X, y).scores(X)
    assert scores.sum(axis=1) == pytest.approx(3.5)


def test_a_pnn_vote_halves_at_one_spread():
    model = PNN(spread=2).fit(np.array([[0.0], [2.0]]), np.array([False, True]))
    assert model.predict_proba(np.array([[0.0]]))[0] == pytest.approx([2 / 3, 1 / 3])


def test_an_elm_with_more_nodes_than_samples_fits_any_labels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 4)), rng.random(20) < 0.5
    assert ELM(100, random_state=0).fit(X, y).predict_proba(X)[:, 1] == pytest.approx(1.0 * y)


def test_a_kelm_is_kernel_ridge_regression():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 4)), rng.random(30) < 0.5
    ridge = KernelRidge(alpha=2, kernel="rbf", gamma=1 / 4).fit(X, y - 0.5)
    assert KELM(C=0.5).fit(X, y).predict_proba(X)[:, 1] == pytest.approx(ridge.predict(X) + 0.5)
