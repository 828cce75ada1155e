"""The one rule behind every verdict."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from sfd_core import preset, train
from sfd_core.data.limits import Limit, Limits
from sfd_core.decision.decide import Assessment, decide
from sfd_core.decision.verdict import Check, Reason

SWAPPED, QUIET = Reason("swapped", "swapped"), Reason("quiet", "too quiet")


@pytest.mark.parametrize(
    ("guard", "doubt", "value", "chip"),
    [*product([None, SWAPPED], [None, QUIET], [5, 7], [0.4, 0.5])],
)
def test_a_unit_passes_only_if_nothing_speaks_against_it(guard, doubt, value, chip):
    checks = (Check("shaft1.unbalance", value, 6, "dB"),)
    found = decide(
        Assessment(1 - chip, {"chip": chip}, checks, (), {}, guard, doubt), {"chip": 0.5}, 0.2
    )
    by_rank = {"invalid": guard, "faults": chip >= 0.5, "unknown": value > 6}
    expected = next((verdict for verdict, holds in by_rank.items() if holds), None)
    assert found.verdict == (expected or ("invalid" if doubt else "pass"))
    assert found.verdict != "invalid" or found.reasons == [guard or doubt]


def test_a_unit_that_is_surely_faulty_is_held_though_no_fault_is_sure():
    found = decide(Assessment(0.1, {"a": 0.45, "b": 0.45}), {"a": 0.5, "b": 0.5}, 0.2)
    assert (found.verdict, [each.cause for each in found.reasons]) == ("unknown", ["ambiguous"])


@pytest.mark.parametrize("name", ["auto", "hmlc"])
def test_every_verdict_follows_from_its_checks_and_has_a_reason_for_them(
    singles, learnt, refit, name
):
    table = learnt[1] if name == "auto" else train(singles, preset(name))[1]
    known = table.select(table.recordings["faults"].isin(["normal", "burr"]))
    typical = np.median(
        [each.levels[0].peak for each in refit(known, name=name).diagnose_table(known)]
    )
    model = refit(known, name=name).with_limits(Limits(peak=Limit(alarm=float(typical))))
    found = model.diagnose_table(table)
    assert {each.verdict for each in found} == {"pass", "faults", "unknown"}
    for each in found:
        over = {check.name for check in each.checks if check.value > check.limit}
        assert (each.verdict == "pass") == (not over and not each.faults)
        assert each.faults or over == {reason.subject for reason in each.reasons} - {""}
        assert all(str(reason) in each.reason for reason in each.reasons)


def test_the_out_of_fold_rate_counts_every_reason_for_a_reject(learnt, refit):
    table = learnt[1].select(learnt[1].recordings["faults"] == "normal")
    loudest = sorted(max(c.rms for c in each.levels) for each in learnt[0].diagnose_table(table))
    setup = replace(table.extractor.spec.setup, limits=Limits(rms=Limit(alarm=loudest[-7])))
    table = replace(
        table, extractor=replace(table.extractor, spec=replace(table.extractor.spec, setup=setup))
    )
    model = refit(table)
    assert model.model_id == refit(replace(table, extractor=learnt[1].extractor)).model_id
    rejected = np.mean([each.verdict != "pass" for each in model.diagnose_table(table)])
    assert rejected >= 0.25
    assert model.cross_validation.false_reject_rate == pytest.approx(rejected, abs=0.05)


def test_limits_are_saved_with_a_model_but_are_no_part_of_its_id(learnt, new_units, tmp_path):
    model, (recording,) = learnt[0], new_units(())
    model.with_limits(Limits(rms=Limit(alarm=1e-3))).save(tmp_path / "m.sfd")
    strict = model.load(tmp_path / "m.sfd")
    assert strict.model_id == model.model_id
    verdicts = [
        each.diagnose(recording).verdict for each in (model, strict, strict.with_limits(None))
    ]
    assert verdicts == ["pass", "unknown", "pass"]
