import numpy as np
import pytest

from sfd_core.features.examples import Examples
from sfd_core.features.schema import Feature, Features, Schema
from sfd_core.models.combinations import MAX_SETS, Combinations
from sfd_core.models.compounds import synthesise


def test_parts_come_from_one_fold_and_one_speed():
    # Each faulty recording raises a feature of its own, which gives its use away.
    label, fold, rpm = np.array(np.meshgrid(range(4), range(5), [900, 1500])).reshape(3, -1)
    powers = 1 + 1000 * np.diag(label > 0)
    rows = np.arange(len(label))
    features = Features(powers.astype(np.float32), rpm, *[0 * rows] * 4)
    examples = Examples(features, ((), ("a",), ("b",), ("c",)), label, rows, rows, fold)
    schema = Schema([Feature("", "other", "", "", 0, "", True)] * len(powers))
    mixed, present, folds = synthesise(examples, schema, 500, np.random.default_rng(0))
    assert set(present.sum(axis=1)) == {0, 1, 2, 3}
    for unit, speed, faults, own_fold in zip(mixed.values, mixed.rpm, present, folds, strict=True):
        donors = np.flatnonzero(unit > 5)
        assert sorted(label[donors]) == list(np.flatnonzero(faults) + 1)
        assert set(fold[donors]) <= {own_fold}
        assert set(rpm[donors]) <= {speed}


def test_folds_keep_units_together_and_spread_each_class(learnt):
    table = learnt[1].select(np.ones(len(learnt[1])))
    table.recordings["group"] = (np.arange(len(table)) // 4).astype(str)
    examples = Examples.of(table, seed=0)
    assert len(set(zip(examples.group, examples.fold, strict=True))) == len(table) // 4
    assert all(len(set(examples.fold[examples.label == each])) == 5 for each in range(7))


def singles(count):
    return Combinations.of(np.eye(count + 1, dtype=bool)[:, 1:])


def test_without_a_penalty_the_heads_keep_their_probabilities():
    logits = np.random.default_rng(0).normal(0, 3, (600, 5))
    found = singles(5).probabilities(None, logits)
    np.testing.assert_allclose(found[:, 1:], 1 / (1 + np.exp(-logits)))
    np.testing.assert_allclose(found[:, 0], (1 - found[:, 1:]).prod(axis=1))


def test_faults_that_never_occur_apart_stay_together():
    recorded = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 1]], bool)
    found = Combinations.of(recorded).probabilities(None, np.array([[-3.0, 4, -1]]))
    assert found[0, 2] == pytest.approx(found[0, 3])


def test_heads_that_hedge_are_penalised_and_sure_ones_are_not():
    assert singles(2).penalised(np.tile([[9.0, -9]], (50, 1))).prior_penalty == 0
    hedging = np.tile([[1.0, 0.5]], (50, 1))
    named = singles(2).penalised(hedging).probabilities(None, hedging)[0, 1:] >= 0.5
    assert named.tolist() == [True, False]


@pytest.mark.parametrize(("faults", "at_once"), [(12, 12), (20, 3), (31, 3), (60, 2)])
def test_many_faults_limit_how_many_are_named_at_once(faults, at_once):
    members = singles(faults).members
    assert len(members) <= MAX_SETS
    assert members.sum(axis=1).max() == at_once
