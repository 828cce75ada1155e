import numpy as np
import pytest
from sklearn import metrics

from sfd_core.labelling.scores import indicator, score


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(seed):
    predicted, truth = np.random.default_rng(seed).random((2, 40, 4)) < 0.3
    scores = score(predicted, truth)
    pooled = metrics.precision_recall_fscore_support(truth, predicted, average="micro")[:3]
    assert (scores.precision, scores.recall, scores.f_measure) == pytest.approx(pooled)
    assert scores.exact_match == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert scores.f_per_recording == pytest.approx(
        metrics.f1_score(truth, predicted, average="samples", zero_division=1)
    )


def test_half_a_compound_earns_partial_credit_but_no_match():
    labels = ["normal", "burr", "crack"]
    scores = score(indicator([{"burr"}], labels), indicator([{"burr", "crack"}], labels))
    assert (scores.precision, scores.recall, scores.exact_match) == (1, 0.5, 0)
    assert scores.f_measure == pytest.approx(2 / 3)


@pytest.mark.filterwarnings("error")
def test_no_recordings_have_no_scores():
    nothing = indicator([], ["normal", "burr"])
    assert np.isnan(list(vars(score(nothing, nothing)).values())).all()
