"""From the first healthy recording, through a machine's trend, to the first labelled faults."""

import shutil

import pandas as pd
import pytest
import soundfile

from sfd_core.evaluation.rates import percent

PART = "stage1.driving.tooth"


@pytest.mark.parametrize("stated", [False, True])
def test_a_model_of_healthy_units_judges_and_then_gives_way(new_rig, tmp_path, stated):
    rig = new_rig(tmp_path, units=0)
    if stated:
        with (rig.folder / "dataset.toml").open("a", encoding="utf-8") as setup:
            setup.write(f'[faults]\nbroken_tooth = "{PART}"\n')
    rig.add("normal"), rig.add("new", 1, "broken_tooth")
    first = rig.run()
    assert first["promoted"] and not first["warning"]
    (shown,) = (record.data for record in rig.latest("diagnoses")["files"].records)
    assert (shown["verdict"], shown["faults"]) == (
        ("faults", "broken_tooth") if stated else ("unknown", "")
    )
    assert PART in shown["findings"] and shown["severity"] > 3 and "RMS" in shown["levels"]

    rig.add("normal", 9), rig.add("broken_tooth", 10), rig.add("misalignment", 10)
    answer = rig.sfd("run", rig.folder)
    assert "Promoted to champion" in answer.out and "misalignment" in answer.out
    metrics = rig.mlflow_runs()[-1].data.metrics
    for where, prefix in ("on the test set", ""), ("out of fold", "out_of_fold/"):
        assert f"{metrics[prefix + 'f_measure']:.3f} {where}" in answer.out
    shipped = percent(metrics["out_of_fold/escape_rate"])
    assert f"all 24 training units, {shipped} of the faulty ones would ship" in answer.out


def test_a_trend_dates_the_rise_whoever_is_champion(new_rig, tmp_path):
    rig = new_rig(tmp_path, units=0)
    fleet = [f"normal/{path.name},normal,F{path.stem}," for path in rig.add("normal", 8)]
    own = soundfile.read(rig.folder / "normal" / "001.wav")[0]  # one unit, and a little noise
    life = rig.add("life", 6, "normal", lambda other: own + 0.02 * other)
    life += rig.add("life", 4, "broken_tooth")
    days = [f"life/{path.name},,GB 7,2025-01-{day:02}" for day, path in enumerate(life, 1)]
    sheet = "\n".join(["file,faults,unit,time", *fleet, *reversed(days)])
    (rig.folder / "labels.csv").write_text(sheet, encoding="utf-8")
    first = rig.run()
    assert first["promoted"] and "out_of_fold/escape_rate" not in first["metrics"]
    (shown,) = (record.data for record in rig.latest("trend")["units"].records)
    assert "2025-01-07" in shown["trend"] and PART in shown["findings"]

    rig.sfd("diagnose", rig.folder / "life")  # on record twice now, and still one point each
    second = rig.run("--seed", 1)
    rig.sfd("promote", 2)
    shutil.move(life[-1], tmp_path)  # the record still knows an archived recording
    (rig.folder / "labels.csv").write_text(sheet.replace(days[-1], ""), encoding="utf-8")
    page = tmp_path / "trend.html"
    trend = rig.sfd("trend", rig.folder, "--unit", "gb7", "--json", "--report", page).json
    history = pd.DataFrame(trend["history"])
    assert (trend["unit"], trend["rise_began"]) == ("GB 7", "2025-01-07T00:00:00")
    assert len(history) == 10 and set(history["model_id"][:9]) == {second["model_id"]}
    assert "GB 7" in page.read_text(encoding="utf-8")
    assert "rise began on 2025-01-07" in rig.sfd("trend", rig.folder).out
    assert "unit GB 8 has a time" in rig.sfd("trend", rig.folder, "--unit", "GB 8").err
