from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sfd_core.data.dataset.table import Dataset
from sfd_core.data.recording import Recording
from sfd_core.evaluation.evaluate import evaluate
from sfd_core.evaluation.reports import verdict_report
from sfd_core.evaluation.reports.figures import key_figures
from sfd_core.evaluation.reports.report import render_report
from sfd_core.evaluation.reports.verdict_report import EvidencePage
from sfd_core.evidence import explain
from sfd_core.settings import preset
from sfd_core.training import train


def render_verdicts(model, evidence):
    page = EvidencePage(model)
    for name, each in evidence:
        page.add(name, each)
    return page.render()


@pytest.fixture(scope="module")
def phm(shared):
    folder = shared / "data" / "phm09" / "helical"
    return folder, *train(folder, preset(synthetic_compounds=300))


def evidence_for(trained, *rows):
    folder, model, features = trained
    dataset, recordings = Dataset.open(folder), features.recordings.iloc[list(rows)]
    return [(r["file"], explain(model, dataset.read(r))) for r in recordings.to_dict("records")]


@pytest.mark.parametrize("name", ["two_faults", "twenty_faults", "phm"])
def test_both_pages_show_every_fault_wide_and_narrow(name, request, show):
    trained = _, model, features = request.getfixturevalue(name)
    evaluation = evaluate(model, features.split("test"))
    page = show(render_report(evaluation, features, title="<u>bench", simulated=name != "phm"))
    assert page.inner_text("h1") == "<u>bench"
    answer = page.locator("section").first.inner_text()
    assert f"of {evaluation.escapes().units} faulty" in answer
    assert ("simulated" in answer) == (name != "phm")
    assert page.locator("#faults tbody th").all_inner_texts() == ["normal", *model.faults]
    for section in "thresholds", "calibration":
        assert page.locator(f"#{section} figure path").first.bounding_box()["width"] > 100

    page = show(render_verdicts(model, evidence_for(trained, -1, 0)))
    first = page.locator("#recording-1")
    assert sorted(first.locator("tbody th").all_inner_texts()) == sorted(model.faults)
    assert first.locator(".drivers li").count()
    captions = " ".join(first.locator("figcaption").all_inner_texts()).lower()
    assert "waveform" in captions and "envelope spectrum" in captions
    assert ("order spectrum" in captions) == (name == "phm")


def test_a_report_without_a_test_set_claims_nothing(two_faults, show):
    _, model, features = two_faults
    evaluation = evaluate(model, features.split("none"))
    page = show(render_report(evaluation, features, title="a", simulated=True, champion=evaluation))
    assert "error rates are not known" in page.inner_text("#answer")
    assert list(key_figures(evaluation)) == ["threshold_curve_1"]


def test_a_papers_preset_is_set_against_the_champion_and_its_scores_are_qualified(two_faults, show):
    folder, champion, features = two_faults
    model, own = train(folder, preset("hmlc"))
    evaluation, before = evaluate(model, own), evaluate(champion, features)
    html = render_report(
        evaluation, own, title="a", simulated=True, champion=before, decision="Kept <u>out."
    )
    page = show(html)
    assert "Kept <u>out." in page.inner_text("#answer")
    assert champion.model_id in page.inner_text("#champion")
    assert "not calibrated probabilities" in page.inner_text("#calibration")
    wrong = evaluation.predictions["file"][~evaluation.predictions["exact"]]
    assert page.locator("#worst tbody th").count() == min(len(wrong), 30) > 0


def test_a_report_stays_small_for_ten_thousand_mostly_wrong_recordings(two_faults):
    _, model, features = two_faults
    small = evaluate(model, replace(features, windows=features.windows[::-1]))
    tables = {
        name: pd.concat([getattr(small, name)] * 250, ignore_index=True)
        for name in ("predictions", "probabilities", "conditions")
    }
    html = render_report(replace(small, **tables), features, title="a", simulated=True)
    assert "of 10,000 recordings" in html
    assert len(html) < 100_000


def test_charts_go_first_to_recordings_that_do_not_pass(two_faults, show, monkeypatch):
    _, model, _ = two_faults
    monkeypatch.setattr(verdict_report, "MAX_DRAWN", 2)
    dead = explain(model, Recording(np.r_[np.zeros(4095), np.nan], 8000))
    page = show(render_verdicts(model, iter([*evidence_for(two_faults, 0, -1), ("dead", dead)])))
    assert page.locator("section[id] .tag").all_inner_texts() == ["pass", "faults", "invalid"]
    assert [page.locator(f"#recording-{n} figure").count() > 0 for n in (1, 2, 3)] == [0, 1, 1]
    assert dead.diagnosis.reason in page.inner_text("#recording-3")


def test_a_test_set_of_bad_measurements_shows_no_escape_rate(two_faults, show):
    _, model, features = two_faults
    rejected = features.split("test").recordings.assign(problem="<u>clipped")
    broken = replace(features.split("none"), rejected=rejected)
    evaluation, features = evaluate(model, broken), replace(features, rejected=rejected)
    page = show(render_report(evaluation, features, title="a", simulated=True))
    assert "Not known: no faulty units were judged" in page.inner_text("#answer")
    assert "<u>clipped" in page.inner_text("#data")
    assert "nan" not in key_figures(evaluation)["error_rates"].svg()
