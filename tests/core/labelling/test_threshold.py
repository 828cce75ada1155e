import numpy as np
import pytest

from sfd_core.labelling.scores import score
from sfd_core.labelling.threshold import grid_threshold, pso_threshold


def noisy_scores(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random((60, 5)) < 0.3
    return (0.35 + 0.3 * truth + rng.normal(0, 0.15, truth.shape)).clip(0, 1).round(3), truth


@pytest.mark.parametrize("seed", range(5))
def test_the_curve_is_the_f_measure_at_each_grid_point(seed):
    scores, truth = noisy_scores(seed)
    search = grid_threshold(scores, truth)
    assert search.curve == pytest.approx([score(scores >= t, truth).f_measure for t in search.grid])
    assert score(scores >= search.threshold, truth).f_measure == search.curve.max()


@pytest.mark.parametrize("seed", range(5))
def test_the_swarm_finds_the_best_of_all_thresholds(seed):
    scores, truth = noisy_scores(seed)
    best = max(score(scores >= t, truth).f_measure for t in np.unique(scores))
    search = pso_threshold(scores, truth, seed)
    assert search.f_measure == best == score(scores >= search.threshold, truth).f_measure


def test_both_searches_take_the_middle_of_a_plateau():
    scores, truth = np.array([[0.2, 0.9], [0.8, 0.1]]), np.array([[False, True], [True, False]])
    assert grid_threshold(scores, truth).threshold == pytest.approx(0.5)
    assert pso_threshold(scores, truth, seed=0).threshold == pytest.approx(0.5)


def test_without_recordings_the_threshold_is_one_half():
    scores, truth = np.empty((0, 3)), np.empty((0, 3), dtype=bool)
    assert grid_threshold(scores, truth).threshold == 0.5
    assert pso_threshold(scores, truth, seed=0).threshold == 0.5
