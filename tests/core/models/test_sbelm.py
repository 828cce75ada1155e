from dataclasses import astuple

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from sfd_core import PairwiseSBELM, SBELMClassifier


@pytest.fixture(params=[SBELMClassifier, PairwiseSBELM])
def kind(request):
    return request.param


@pytest.fixture(params=[{}, {"guided": False}, {"direct_links": True}], ids=str)
def model(kind, request):
    return kind(random_state=0, **request.param)


def blobs(n, n_classes, n_inputs, distance, seed=0):
    """Classes of unit variance around the same centres for every seed."""
    centres = distance * np.random.default_rng(99).normal(size=(n_classes, n_inputs))
    y = np.arange(n) % n_classes
    return centres[y] + np.random.default_rng(seed).normal(size=(n, n_inputs)), y, centres


def best_accuracy(X, y, centres):
    return np.mean(np.linalg.norm(X[:, None] - centres, axis=2).argmin(axis=1) == y)


@parametrize_with_checks(
    [SBELMClassifier(50), PairwiseSBELM(50), PairwiseSBELM(50, guided=False, direct_links=True)]
)
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_overlapping_classes_get_honest_probabilities_from_few_nodes(model):
    model.fit(*blobs(1200, 4, 6, 0.8)[:2])
    X, y, centres = blobs(4000, 4, 6, 0.8, seed=1)
    assert model.score(X, y) > best_accuracy(X, y, centres) - 0.02
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.03)
    assert 0 < model.network_.nodes_kept.min() <= model.network_.nodes_kept.max() < 25


def test_learns_a_curved_boundary(model):
    X, y = make_circles(1000, noise=0.1, factor=0.4, random_state=0)
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97


@pytest.mark.parametrize(
    ("n", "n_classes", "n_inputs", "distance"), [(100, 5, 300, 0.3), (400, 20, 16, 1.3)]
)
def test_many_inputs_or_classes_with_few_rows(n, n_classes, n_inputs, distance):
    model = PairwiseSBELM(random_state=0).fit(*blobs(n, n_classes, n_inputs, distance)[:2])
    X, y, centres = blobs(1000, n_classes, n_inputs, distance, seed=1)
    assert model.score(X, y) > best_accuracy(X, y, centres) - 0.05


def test_direct_links_find_the_one_input_that_matters(kind):
    X = np.random.default_rng(0).normal(size=(60, 300))
    y = np.arange(60) % 2
    X[:, 17] += 8 * y
    network = kind(0, direct_links=True).fit(X, y).network_
    assert np.abs(network.direct_weights).argmax() == 17
    assert network.nodes_kept[0] <= 3


def test_separable_classes_get_a_soft_boundary_in_the_gap(model):
    y = np.arange(100) % 2
    X = (10 * y + np.random.default_rng(0).uniform(-1, 1, 100))[:, None]
    chances = model.fit(X, y).predict_proba([[0], [2], [5], [8], [10]])[:, 1]
    assert 1e-5 < chances[0] < 0.01 and 0.99 < chances[4] < 1 - 1e-5
    assert chances[1] < 0.1 < chances[2] < 0.9 < chances[3]


def test_identical_classes_prune_to_nothing(model):
    X = np.tile(np.random.default_rng(0).normal(size=(20, 4)), (2, 1))
    model.fit(X, np.repeat(["a", "b"], 20))
    assert model.network_.nodes_kept.tolist() == [0]
    np.testing.assert_allclose(model.predict_proba(X), 0.5)


def test_constant_inputs_leave_the_class_shares(model):
    model.fit(np.full((400, 3), 0.1), np.arange(400) < 100)
    np.testing.assert_allclose(model.predict_proba([[0.1, 5, -5]]), [[0.75, 0.25]], atol=0.01)


def test_three_samples_a_class(model):
    model.fit(*blobs(9, 3, 4, 8)[:2])
    assert model.score(*blobs(300, 3, 4, 8, seed=1)[:2]) > 0.95


def test_a_rare_class_is_found(model):
    X, y, _ = blobs(600, 2, 8, 2.5)
    rows = (y == 0) | (np.arange(600) < 10)
    assert model.fit(X[rows], y[rows]).score(X[~rows], y[~rows]) > 0.9


def test_copied_and_constant_inputs_do_no_harm(model):
    X, y, _ = blobs(600, 3, 4, 3)
    padded = np.hstack([X, X, np.full((600, 2), 0.1)])
    model.fit(padded[:150], y[:150])
    assert model.score(padded[150:], y[150:]) > 0.95
    moved = padded + np.repeat([0, 1e6], [8, 2])
    np.testing.assert_array_equal(model.predict_proba(moved), model.predict_proba(padded))


def test_units_and_row_order_do_not_matter(model):
    X, y, _ = blobs(150, 3, 4, 1)
    rescaled = X * [1e-9, 1, 1e3, 1e9] + [0, 1e4, -5, 0]
    expected = model.fit(X, y).predict_proba(X)
    model.fit(rescaled[::-1], y[::-1])
    np.testing.assert_allclose(model.predict_proba(rescaled), expected, atol=1e-6)


def test_a_seed_fixes_every_bit_on_any_number_of_threads(kind):
    X, y, _ = blobs(600, 3, 250, 0.2)
    networks = []
    for threads, seed in [(1, 0), (2, 0), (1, 1)]:
        with threadpool_limits(threads):
            networks.append(astuple(kind(random_state=seed).fit(X, y).network_))
    np.testing.assert_equal(networks[0], networks[1])
    assert not np.array_equal(networks[0][0], networks[2][0])


def test_the_sign_of_the_logits():
    X, y, _ = blobs(90, 3, 4, 5)
    pairwise = PairwiseSBELM(random_state=0).fit(X, y)
    logits = pairwise.network_.logits(X)
    assert (logits[y == 0][:, :2] > 0).all() and (logits[y == 2][:, 1:] < 0).all()
    np.testing.assert_allclose(pairwise.fused_scores(X).sum(axis=1), 3 / 2)
    binary = SBELMClassifier(random_state=0).fit(X, y == 2)
    np.testing.assert_allclose(expit(binary.network_.logits(X)), binary.predict_proba(X)[:, 1:])


def test_bad_input_is_named(kind):
    with pytest.raises(ValueError, match="two classes or more"):
        kind().fit([[0], [1]], [0, 1], sample_weight=[1, 0])
    with pytest.raises(ValueError, match="n_hidden == 0, must be >= 1"):
        kind(0).fit([[0], [1]], [0, 1])
