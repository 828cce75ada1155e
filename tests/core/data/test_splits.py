import json

import numpy as np
import pandas as pd
import pytest

from sfd_core.data.dataset.splits import SplitPlan, assign_splits, leaks, split_by_unit
from sfd_core.data.dataset.survey import link_groups
from sfd_core.errors import SfdError

PLAN = SplitPlan(val=0.2, test=0.2)
PAPERS = SplitPlan(val=0.2, test=0.2, compound_val=0.5)


def recordings(sizes, takes=1, prefix=""):
    rows = [
        (f"{prefix}{label}{unit}.{take}", label, f"{prefix}{label}{unit}")
        for label, size in sizes.items()
        for unit in range(size)
        for take in range(takes)
    ]
    frame = pd.DataFrame(rows, columns=["file", "faults", "unit"])
    return frame.assign(signal_id=frame["file"], split="", problem="")


def split(frame, plan=PLAN, seed=0, ledger=None):
    frame = frame.reset_index(drop=True)
    frame = frame.assign(group=link_groups(frame))
    splits, ledger = assign_splits(frame, plan, seed, ledger)
    return frame.assign(split=splits), json.loads(json.dumps(ledger))


def counts(frame, label):
    units = frame[frame["faults"] == label].drop_duplicates("unit")
    return [int((units["split"] == name).sum()) for name in ("train", "val", "test")]


def test_lopsided_classes_each_keep_something_to_learn_from():
    frame, _ = split(recordings({"normal": 300, "a": 5, "b": 3, "c": 2, "d": 1}, takes=2))
    assert [counts(frame, label) for label in ("normal", "a", "b", "c", "d")] == [
        [180, 60, 60],
        [3, 1, 1],
        [2, 0, 1],
        [2, 0, 0],
        [1, 0, 0],
    ]
    assert leaks(frame) == [] and split_by_unit(frame)


def test_the_seed_decides_and_neither_names_nor_order():
    def by_signal(frame, seed):
        return split(frame, seed=seed)[0].set_index("signal_id")["split"].to_dict()

    frame = recordings({"normal": 20, "a": 20})
    renamed = frame.assign(file=frame["file"].str[::-1])[::-1]
    assert by_signal(frame, 0) == by_signal(renamed, 0) != by_signal(frame, 1)


def test_the_papers_keep_unions_of_singles_out_of_training():
    frame = recordings({"normal": 10, "a": 10, "b": 10, "a+b": 10, "a+c": 10})
    assert counts(split(frame, PAPERS)[0], "a+b") == [0, 5, 5]
    assert counts(split(frame, PAPERS)[0], "a+c") == [6, 2, 2]
    assert counts(split(frame, SplitPlan(0.2, 0, 0.5))[0], "a+b") == [0, 10, 0]
    assert counts(split(frame, PLAN)[0], "a+b") == [6, 2, 2]


def test_units_measured_in_every_state():
    frame = recordings({"normal": 10, "a": 10, "b": 10, "a+b": 10})
    frame, _ = split(frame.assign(unit=frame["unit"].str[-1]), PAPERS)
    assert (counts(frame, "a"), counts(frame, "a+b"), leaks(frame)) == ([6, 2, 2], [0, 2, 2], [])


def test_pins_take_their_unit_along_and_bad_rows_take_no_part():
    frame = recordings({"normal": 5, "a": 5, "": 1}, takes=2)
    frame.loc[[0, 2], "split"] = "test"
    frame.loc[4, "problem"] = "clipped"
    frame, _ = split(frame)
    assert frame["split"][[0, 1, 2, 3, 4, 20]].tolist() == ["test"] * 4 + ["", ""]
    assert (frame["split"][:10] == "test").sum() == 4


def test_an_unusable_recording_stays_in_the_test_set_and_takes_no_other_units_place():
    frame, ledger = split(recordings({"normal": 10, "a": 10}))
    clipped = frame.assign(problem=["clipped"] * 9 + [""] * 11, split="")
    after, _ = split(clipped, ledger=ledger)
    assert (after["split"][:9] == frame["split"][:9].where(frame["split"] == "test", "")).all()

    broken = recordings({"normal": 200}, prefix="new").assign(problem="clipped")
    after, _ = split(pd.concat([frame.assign(split=""), broken]))
    assert after["split"][:20].tolist() == frame["split"].tolist()
    assert set(after["split"][20:]) == {"", "test"}
    assert 25 < (after["split"][20:] == "test").sum() < 55


def test_no_test_share_releases_the_test_set_for_good():
    frame = recordings({"normal": 10, "a": 10})
    everything, ledger = split(frame, SplitPlan(0, 0), ledger=split(frame)[1])
    assert set(everything["split"]) == set(split(frame, ledger=ledger)[0]["split"]) == {"train"}


def test_one_by_one_the_shares_are_kept_and_nothing_moves():
    ledger, earlier = None, {}
    for size in range(1, 31):
        frame, ledger = split(recordings({"normal": size, "a": size}), ledger=ledger)
        now = dict(zip(frame["file"], frame["split"], strict=True))
        assert earlier.items() <= now.items()
        earlier = now
    assert counts(frame, "a") == [18, 6, 6]


@pytest.mark.parametrize("seed", range(6))
def test_nothing_trained_on_is_ever_held_out(seed):
    rng, plan = np.random.default_rng(seed), (PLAN, PAPERS)[seed % 2]
    frame, ledger, trained = recordings({"normal": 9, "a": 4, "a+b": 4}, takes=2), None, set()
    for step in range(25):
        present, ledger = split(frame[rng.random(len(frame)) < 0.9], plan, seed + step, ledger)
        training = present[present["split"] == "train"]
        assert not trained & set(present.loc[present["split"].isin(["val", "test"]), "signal_id"])
        assert set(present["faults"]) - {"a+b"} <= set(training["faults"])
        assert leaks(present) == []
        trained |= set(training["signal_id"])

        renamed, relabelled, merged, target = rng.integers(len(frame), size=4)
        frame.loc[renamed, ["file", "unit"]] = f"renamed{step}"
        frame.loc[relabelled, "faults"] = rng.choice(["normal", "a", "b"])
        frame.loc[merged, "unit"] = frame.loc[target, "unit"]
        arrived = recordings({rng.choice(["normal", "a", "b", "a+b"]): 2}, prefix=f"{step}:")
        frame = pd.concat([frame, arrived], ignore_index=True)


def test_leaks_are_named():
    frame = recordings({"a": 1}, takes=2).assign(split=["train", "test"], group=["x", "y"])
    assert leaks(frame) == ["a0.0 (train) and a0.1 (test) are one unit or one signal"]
    assert not split_by_unit(frame.assign(unit=["a0", ""]))


def test_a_plan_must_leave_something_to_train_on():
    with pytest.raises(SfdError, match=r"test share \(0.9\)"):
        SplitPlan(0.2, 0.9)
