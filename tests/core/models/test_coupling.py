import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit

from sfd_core.models.sbelm.coupling import couple, fuse


@pytest.mark.parametrize("m", [2, 3, 7, 20])
def test_fusion_is_the_papers_equation_19(m):
    rng = np.random.default_rng(m)
    logits, counts = 3 * rng.normal(size=m * (m - 1) // 2), rng.integers(3, 300, m)
    p = np.zeros((m, m))
    for logit, (i, j) in zip(logits, combinations(range(m), 2), strict=True):
        p[i, j], p[j, i] = expit(logit), expit(-logit)
    others = [np.delete(np.arange(m), i) for i in range(m)]
    expected = [np.average(p[i, j], weights=counts[i] + counts[j]) for i, j in enumerate(others)]
    np.testing.assert_allclose(fuse([logits], counts), [expected])


@pytest.mark.parametrize("m", [2, 3, 7, 20])
def test_coupling_recovers_the_probabilities_behind_consistent_pairs(m):
    truth = np.random.default_rng(m).dirichlet(np.ones(m), size=5)
    logits = np.log([truth[:, i] / truth[:, j] for i, j in combinations(range(m), 2)]).T
    np.testing.assert_allclose(couple(logits), truth)


def test_pairs_without_the_true_class_cannot_outvote_it():
    assert couple([[8, 8, 8, 1e6, -1e6, 1e6]])[0, 0] == pytest.approx(1, abs=0.002)


def test_a_circle_of_certain_pairs_is_a_tie():
    np.testing.assert_allclose(couple([[1e6, -1e6, 1e6]]), 1 / 3)


def test_a_stored_model_needs_no_heavy_library():
    code = "import sys, sfd_core.models.sbelm.coupling; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert "sfd_core.models.sbelm.network" in loaded
    assert not {"sklearn", "scipy", "numba", "pandas"} & set(loaded)
