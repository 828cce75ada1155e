import numpy as np
import pytest
from scipy.special import expit, log_expit

from sfd_core import SfdError
from sfd_core.models.sbelm.sparse_bayes import sparse_bayes_logistic


def laplace(H, t, alpha, beta):
    """The 2023 paper's eqs. 9-14: the mode by IRLS, and the covariance there."""
    for _ in range(100):
        y = expit(H @ beta)
        sigma = np.linalg.inv(H.T * (y * (1 - y)) @ H + np.diag(alpha))
        step = sigma @ (H.T @ (t - y) - alpha * beta)
        beta = beta + step
        if np.abs(step).max() < 1e-9:
            break
    return beta, sigma


def as_in_the_paper(H, t):
    """Starts from every column, re-estimates by eq. 16 and prunes."""
    kept, alpha, beta = np.arange(H.shape[1]), np.ones(H.shape[1]), np.zeros(H.shape[1])
    for _ in range(500):
        beta, sigma = laplace(H[:, kept], t, alpha, beta)
        alpha = (1 - alpha * np.diag(sigma)) / beta**2
        kept, alpha, beta = (each[alpha < 1e7] for each in (kept, alpha, beta))
    result = np.zeros(H.shape[1])
    result[kept] = beta
    return result


def problem(seed, n=300, k=12):
    rng = np.random.default_rng(seed)
    H = rng.normal(size=(n, k))
    return H, rng.random(n) < expit(H[:, :3] @ [2, -1.5, 1])


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_weights_of_the_papers_equations(seed):
    H, t = problem(seed)
    found = sparse_bayes_logistic(H, t)
    np.testing.assert_allclose(found, as_in_the_paper(H, t), atol=0.02)
    assert found[:3].all()
    assert np.count_nonzero(found) < 10


@pytest.mark.parametrize("seed", range(3))
def test_predicts_as_well_as_the_papers_equations_on_sigmoid_nodes(seed):
    # Nodes resemble each other, so the two may keep different ones.
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2400, 2))
    t = rng.random(2400) < expit(3 * X[:, 0] - 2 * X[:, 1] ** 2 + 1)
    H = np.column_stack([expit(X @ rng.normal(size=(2, 50)) + rng.normal(size=50)), np.ones(2400)])
    H[:, :-1] -= H[:400, :-1].mean(axis=0)
    ours, theirs = (
        H[400:] @ solve(H[:400], t[:400]) for solve in (sparse_bayes_logistic, as_in_the_paper)
    )
    signs = 2 * t[400:] - 1
    assert log_expit(signs * ours).mean() > log_expit(signs * theirs).mean() - 0.01
    assert np.abs(expit(ours) - expit(theirs)).mean() < 0.03


def test_a_weight_counts_as_repetition():
    H, t = problem(0)
    counts = np.random.default_rng(0).integers(4, size=len(t))
    repeated = sparse_bayes_logistic(H.repeat(counts, axis=0), t.repeat(counts))
    np.testing.assert_allclose(sparse_bayes_logistic(H, t, counts), repeated, atol=1e-8)


def test_the_scale_of_a_column_does_not_matter():
    H, t = problem(1)
    scales = np.logspace(-9, 9, H.shape[1])
    expected = sparse_bayes_logistic(H, t)
    np.testing.assert_allclose(sparse_bayes_logistic(H * scales, t) * scales, expected, atol=1e-8)


@pytest.mark.parametrize("n", [6, 100, 10_000])
def test_on_separable_data_the_confidence_grows_with_the_sample(n):
    # Eq. 16 holds at the logit u for which n / (1 + e^u) = 1 / (1 + u·σ(u)).
    t = np.arange(n) % 2
    (u,) = sparse_bayes_logistic(2.0 * t[:, None] - 1, t)
    assert n * expit(-u) * (1 + u * expit(u)) == pytest.approx(1, rel=0.1)


def test_copied_and_empty_columns_get_no_weight():
    H, t = problem(2)
    found = sparse_bayes_logistic(np.hstack([H, H, 0 * H]), t)
    np.testing.assert_allclose(found[:12] + found[12:24], sparse_bayes_logistic(H, t), atol=0.02)
    assert not found[24:].any()


@pytest.mark.parametrize("seed", range(30))
def test_awkward_problems_end_finite_and_no_worse_than_a_coin(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.choice([2, 6, 40, 300]), rng.choice([1, 10, 400])
    H = rng.standard_t(2, size=(n, 3)) @ rng.normal(size=(3, k))
    H += rng.choice([0, 1e-7, 1]) * rng.normal(size=(n, k))
    t = H[:, 0] + rng.choice([0, 3]) * rng.normal(size=n) > rng.normal()
    weight = rng.lognormal(rng.choice([0, 6]), rng.choice([0, 3]), n)
    logits = H @ sparse_bayes_logistic(H, t, weight)
    assert np.average(log_expit((2 * t - 1) * logits), weights=weight) >= np.log(0.5) - 1e-12


def test_bad_input_is_named():
    with pytest.raises(SfdError, match=r"shape \(5, 2\) needs one target and one weight a row"):
        sparse_bayes_logistic(np.ones((5, 2)), [0, 1])
    with pytest.raises(SfdError, match="NaN or infinity"):
        sparse_bayes_logistic([[0], [np.nan]], [0, 1])
