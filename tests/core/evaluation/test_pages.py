import shutil
from dataclasses import replace

import pandas as pd
import pytest
from scipy.io import wavfile

from sfd_core.data.dataset.table import Dataset
from sfd_core.evaluation.evaluate import evaluate, evaluate_dataset
from sfd_core.evaluation.reports.figures import key_figures
from sfd_core.evaluation.reports.report import render_report
from sfd_core.evaluation.reports.verdict_report import EvidencePage
from sfd_core.evidence import explain
from sfd_core.settings import preset
from sfd_core.training import train

OVERFLOWING = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"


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
    assert page.locator("#faults tbody th").all_inner_texts() == list(model.faults)
    for section in "thresholds", "calibration":
        assert page.locator(f"#{section} figure svg").first.bounding_box()["width"] > 200
    assert not page.locator("script").count()
    page.set_viewport_size({"width": 360, "height": 800})
    assert not page.eval_on_selector_all(".scroll:has(.list)", OVERFLOWING)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = false)")
    page.set_viewport_size({"width": 718, "height": 800})  # A4 less its margins
    page.emulate_media(media="print")
    assert not page.eval_on_selector_all(".scroll", OVERFLOWING)
    assert page.locator("#sparsity table").evaluate("table => table.checkVisibility()")

    evidence = evidence_for(trained, -1, 0)
    first = show(render_verdicts(model, evidence)).locator("#recording-1")
    assert all(fault in first.inner_text() for fault in model.faults)
    titles = " ".join(first.locator("figcaption b").all_inner_texts())
    assert all(fault in titles for fault in evidence[0][1].diagnosis.faults)
    assert "waveform" in titles and ("order spectrum" in titles) == (name == "phm")


def test_a_report_without_a_test_set_claims_nothing(two_faults, show):
    _, model, features = two_faults
    evaluation = evaluate(model, features.split("none"))
    page = show(render_report(evaluation, features, title="a", simulated=True, champion=evaluation))
    assert "No recordings were held out" in page.inner_text("#answer")
    assert "out of fold" in page.inner_text("#answer")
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
    assert len(html) < 150_000


def test_a_test_set_of_bad_measurements_shows_no_escape_rate(two_faults, show):
    _, model, features = two_faults
    rejected = features.split("test").recordings.assign(problem="<u>clipped")
    broken = replace(features.split("none"), rejected=rejected)
    evaluation, features = evaluate(model, broken), replace(features, rejected=rejected)
    page = show(render_report(evaluation, features, title="a", simulated=True))
    assert "Not known: no faulty units were judged" in page.inner_text("#answer")
    assert "<u>clipped" in page.inner_text("#data")
    assert "nan" not in key_figures(evaluation)["error_rates"].svg()


def test_the_report_counts_clipped_test_recordings_as_evaluate_does(tones, tmp_path):
    folder, alone = shutil.copytree(tones, tmp_path / "all"), tmp_path / "alone"
    sheet = pd.read_csv(folder / "labels.csv").assign(split="train")
    sheet.loc[:4, "split"] = "test"
    sheet.to_csv(folder / "labels.csv", index=False)
    for file in sheet["file"][:3]:
        rate, samples = wavfile.read(folder / file)
        wavfile.write(folder / file, rate, samples.clip(-0.5, 0.5))
    alone.mkdir()
    sheet[:5].to_csv(alone / "labels.csv", index=False)
    for file in sheet["file"][:5]:
        shutil.copy(folder / file, alone)
    model, features = train(folder)
    evaluation = evaluate(model, features.split("test"))
    assert evaluation.headline() == evaluate_dataset(model, alone).headline()
    assert evaluation.metrics()["invalid_rate"] == 0.6 <= evaluation.false_rejects().value
    answer = render_report(evaluation, features, title="a", simulated=False).partition("<nav>")[0]
    assert "of 5 good units" in answer and "3 of 5 measurements are invalid" in answer
    assert "real data" in answer


def test_a_useless_model_says_so_first_and_its_folds_stand_beside_the_test(two_faults, show):
    _, model, features = two_faults
    folds = replace(model.cross_validation, false_reject_rate=0.75, escape_rate=0.125)
    evaluation = evaluate(replace(model, cross_validation=folds), features.split("test"))
    page = show(render_report(evaluation, features, title="a", simulated=True))
    assert page.inner_text("main").startswith(folds.warning) and folds.warning
    assert [text.split()[0] for text in page.locator(".folds").all_inner_texts()] == ["12.5", "75"]
    assert any("75\u00a0% of the good ones" in sentence for sentence in evaluation.headline())
    assert evaluation.metrics()["out_of_fold/escape_rate"] == 0.125
    assert {"findings", "severity"} <= set(evaluation.to_frame())
