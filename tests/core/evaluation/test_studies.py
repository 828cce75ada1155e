from dataclasses import replace

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from sfd_core.data.cache import Cache
from sfd_core.data.simulation.final_drive import write_dataset
from sfd_core.errors import DatasetError
from sfd_core.evaluation.studies.catalogue import STUDIES
from sfd_core.evaluation.studies.method import MEASURES, Method, measures
from sfd_core.evaluation.studies.stability import measure_preset
from sfd_core.evaluation.studies.trials import Trial, Trials
from sfd_core.features.examples import Examples
from sfd_core.models.baselines import LEARNERS
from sfd_core.models.sbelm.classifier import SBELMClassifier


@pytest.fixture(scope="module")
def trials(tones, tmp_path_factory):
    return Trials.open(tones, count=2, cache=Cache(tmp_path_factory.mktemp("cache")))


def test_each_trial_deals_afresh_and_keeps_units_and_compounds_out_of_training(trials):
    table = trials.features(trials.settings)
    dealt = trials.run(lambda trial: [{"splits": trial.cut(table)}], 100)["splits"]
    assert len({tuple(splits.test.recordings["file"]) for splits in dealt}) == 2
    for splits in dealt:
        assert pd.concat([part.recordings for part in splits])["unit"].is_unique
        assert set(splits.train.recordings["faults"]) == {"normal", "$a$", "<b>"}


def test_wavelets_tries_nine_and_leaves_their_features_for_the_other_studies(trials):
    table = STUDIES["wavelets"](trials).table
    assert len(table.groupby(["wavelet", "level"])) == 9
    assert table["accuracy"].mean() > 1 / 3  # chance
    assert trials.features(trials.settings).computed == 0


def test_hidden_nodes_shows_that_sbelm_prunes(trials):
    table = STUDIES["hidden-nodes"](trials).table
    assert list(table["nodes"][table["learner"] == "ELM"]) == list(range(20, 301, 20))
    assert table["kept_a_pair"][table["learner"] == "SBELM"].between(0.5, 15).all()


def test_threshold_compares_three_searches_and_gives_the_swarms_spread(trials):
    result = STUDIES["threshold"](trials)
    assert list(result.trials["search"].value_counts(sort=False)) == [2, 2, 2, 50]
    assert result.table.loc[0, "threshold"] == 0.5
    assert result.table["f_measure_sd"].iloc[-1] < 0.01


def test_classifiers_takes_a_new_baseline_and_ends_with_the_default_preset(trials, monkeypatch):
    monkeypatch.setitem(LEARNERS, "Bayes", [GaussianNB()])
    result = STUDIES["classifiers"](replace(trials, count=1))
    names = ["PNN", "SVM", "ELM", "KELM", "SBELM", "Bayes"]
    assert list(result.table["learner"]) == [name for name in names for _ in range(2)] + ["auto"]
    assert result.table[["threshold", "train_ms", "test_ms", *MEASURES]].notna().all(axis=None)
    assert ">Bayes<" in result.charts["f_measure"].svg()


def test_stability_repeats_exactly_and_reports_progress(trials):
    steps = []
    watched = replace(trials, progress=lambda *step: steps.append(step))
    first, second = (STUDIES["stability"](each).trials[MEASURES] for each in (watched, trials))
    assert first.equals(second)
    assert steps[-3:] == [("Trials", 0, 2), ("Trials", 1, 2), ("Trials", 2, 2)]


def test_test_labels_never_reach_a_threshold(trials):
    table = trials.features(trials.settings)
    trial = trials.run(lambda trial: [{"dealt": trial}], 1)["dealt"][0]
    in_test = table.recordings["file"].map(trial.split_of) == "test"
    scrambled = table.recordings.assign(faults=table.recordings["faults"].mask(in_test, "normal"))
    honest, other = (
        measure_preset(trials.settings, trial, each)
        for each in (table, replace(table, recordings=scrambled))
    )
    assert honest["threshold"] == other["threshold"]
    assert honest["f_measure"] != other["f_measure"]


def test_a_recording_is_scored_by_the_mean_of_its_windows(tones):
    trials = Trials.open(tones, preset_name="hmlc")
    table = trials.features(trials.settings)
    method = Method(SBELMClassifier(20), Examples.of(table, 0), pairwise=True, seed=0)
    halves = [replace(table, windows=[each[[i]] for each in table.windows]) for i in (0, 1)]
    assert {len(each) for each in table.windows} == {2}
    scores, truth = method.scores(table)
    assert scores == pytest.approx(sum(method.scores(half)[0] for half in halves) / 2)
    assert measures(truth, truth) == dict.fromkeys(MEASURES, 1)


def test_a_set_that_cannot_support_a_study_is_told_why(trials, tmp_path):
    tiny = write_dataset(tmp_path / "tiny", units=3, compound_units=0, seconds=0.2)
    with pytest.raises(DatasetError, match=r"too few of: .*crack"):
        STUDIES["stability"](Trials.open(tiny))
    table = trials.features(trials.settings)
    with pytest.raises(DatasetError, match="pin fewer"):
        Trial(0, dict.fromkeys(table.recordings["file"], "train")).cut(table)
    singles = trials.recordings[~trials.recordings["faults"].str.contains("+", regex=False)]
    with pytest.raises(DatasetError, match=r"5 validation units .* gives 3"):
        STUDIES["threshold"](replace(trials, recordings=singles))
    with pytest.raises(DatasetError, match="at least one trial"):
        Trials.open(tiny, count=0)
