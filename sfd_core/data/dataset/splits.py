"""Training, validation and test sets: stratified, seeded, by unit, and stable as data arrives."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sfd_core.data.decoding import spelling_key
from sfd_core.data.labels.names import parse_faults
from sfd_core.errors import SettingsError
from sfd_core.storage.codec import stored

if TYPE_CHECKING:
    import pandas as pd

_BY_EXPOSURE = ("train", "val", "test")  # a group may move to the left, never to the right
_MIN_TRAINING_GROUPS = 2


@stored("split")
@dataclass(frozen=True)
class SplitPlan:
    """The shares of each class's groups that are held out.

    With `compound_val`, a compound whose faults all occur alone is never trained on: that share of
    it goes to validation and the rest to test, or all of it to validation if `test` is 0.
    """

    val: float
    test: float
    compound_val: float | None = None

    def __post_init__(self) -> None:
        if not (self.val >= 0 and self.test >= 0 and self.val + self.test < 1):
            raise SettingsError(
                f"the test share ({self.test:g}) and the validation share ({self.val:g}) must be "
                "at least 0 and leave something to train on"
            )


@dataclass(eq=False)
class _Group:
    """Recordings that must stay together."""

    keys: list[str] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    pins: set[str] = field(default_factory=set)
    split: str = ""


def assign_splits(
    survey: pd.DataFrame, plan: SplitPlan, seed: int, ledger: Mapping[str, str] | None = None
) -> tuple[pd.Series, dict[str, str]]:
    """Each recording's split ("" if it takes no part), and the ledger to pass in next time.

    The ledger knows every signal, file name and unit by the split that has seen most of it. So
    whatever was trained on stays in training through renames, relabelling and merged units. Only a
    pin in the label sheet overrides it.

    An unusable recording cannot be learnt from, but it may lie in the test set: on the bench its
    unit would not have passed, and leaving it out would flatter the model.
    """
    import pandas as pd

    ledger = dict(ledger or {})
    columns = ["group", "file", "unit", "signal_id", "faults", "split", "problem"]
    groups: dict[str, _Group] = defaultdict(_Group)
    rows = []
    for name, file, unit, signal, label, pin, problem in survey[columns].to_numpy(object).tolist():
        group, unusable, label = groups[name], bool(label and problem), "" if problem else label
        known_by = {"signal": signal, "file": file, "unit": spelling_key(unit)}
        keys = [f"{kind}:{value}" for kind, value in known_by.items() if value]
        group.keys += keys
        group.labels |= {label} - {""}
        group.pins |= {pin} - {""}
        rows.append((group, keys, label, pin, unusable))

    classes: dict[str, list[_Group]] = defaultdict(list)
    for group in sorted(groups.values(), key=lambda group: _draw_order(group, seed)):
        group.split = _most_exposed(group.pins or map(ledger.get, group.keys))
        for label in group.labels:
            classes[label].append(group)
    unlearnt = _unions_of_singles(classes) if plan.compound_val is not None else set()
    # Rare classes choose first: a unit that was measured in several states counts for each.
    for label in sorted(classes, key=lambda label: (label in unlearnt, len(classes[label]), label)):
        if label in unlearnt:
            _deal_unlearnt(classes[label], plan)
        else:
            _deal_learnt(classes[label], plan)

    splits = []
    for group, keys, label, pin, unusable in rows:
        left_out = not label or (label in unlearnt and group.split == "train" and not pin)
        splits.append("" if left_out else pin or group.split)
        if unusable and _would_be_tested(group, pin, plan, seed):
            splits[-1] = "test"
        if not left_out:
            ledger.update({key: _most_exposed([ledger.get(key), splits[-1]]) for key in keys})
    return pd.Series(splits, index=survey.index, name="split", dtype=str), ledger


def _draw_order(group: _Group, seed: int) -> bytes:
    """A group's place in the draw, which depends on its signals and not on names or row order."""
    first = min((key for key in group.keys if key.startswith("signal:")), default="")
    return hashlib.sha256(f"{seed} {first}".encode()).digest()


def _would_be_tested(group: _Group, pin: str, plan: SplitPlan, seed: int) -> bool:
    """A group that was never dealt is drawn by itself, so that it takes no usable group's place."""
    if pin or group.split:
        return (pin or group.split) == "test" and bool(plan.test or group.pins)
    return hashlib.sha256(f"{seed} {min(group.keys)}".encode()).digest()[0] < 256 * plan.test


def _most_exposed(splits: Iterable[str | None]) -> str:
    present = set(splits)
    return next((split for split in _BY_EXPOSURE if split in present), "")


def _unions_of_singles(labels: Iterable[str]) -> set[str]:
    faults = {label: parse_faults(label) for label in labels}
    alone = {names[0] for names in faults.values() if len(names) == 1}
    return {label for label, names in faults.items() if len(names) > 1 and alone.issuperset(names)}


def _deal_learnt(groups: list[_Group], plan: SplitPlan) -> None:
    """Top up the class's test and validation groups from the new ones; the rest are trained on."""
    shares = {"test": plan.test, "val": plan.val}
    for group in groups:
        if not group.pins and shares.get(group.split) == 0:
            group.split = "train"
    counts = Counter(group.split for group in groups)
    new = [group for group in groups if not group.split]
    spare = counts["train"] + len(new) - _MIN_TRAINING_GROUPS
    for split, share in shares.items():
        wanted = max(1, round(share * len(groups))) if share else 0
        for _ in range(min(wanted - counts[split], spare, len(new))):
            new.pop().split = split
            spare -= 1
    for group in new:
        group.split = "train"
    # Removed or relabelled recordings may have left the class with too little to learn from.
    held = [group for group in groups if group.split != "train" and not group.pins]
    for group in sorted(held, key=lambda group: group.split == "test")[: max(0, -spare)]:
        group.split = "train"


def _deal_unlearnt(groups: list[_Group], plan: SplitPlan) -> None:
    share = (plan.compound_val or 0) if plan.test else 1
    wanted = min(round(share * len(groups)), len(groups) - bool(plan.test))
    wanted -= sum(group.split == "val" for group in groups)
    for group in groups:
        if not group.split or (group.split == "test" and not plan.test and not group.pins):
            group.split = "val" if wanted > 0 or not plan.test else "test"
            wanted -= 1


def leaks(recordings: pd.DataFrame) -> list[str]:
    """A sentence for each unit or signal that lies in more than one split."""
    assigned = recordings[recordings["split"] != ""]
    found = {}
    for column in ("group", "unit", "signal_id"):  # not trusting the groups alone
        firsts = assigned[assigned[column] != ""].drop_duplicates([column, "split"])
        for _, rows in firsts[firsts.duplicated(column, keep=False)].groupby(column):
            files = " and ".join(f"{row.file} ({row.split})" for row in rows.itertuples())
            found[rows["group"].iloc[0]] = f"{files} are one unit or one signal"
    return list(found.values())


def split_by_unit(survey: pd.DataFrame) -> bool:
    """Whether every usable labelled recording names its unit, so that held-out units are new."""
    units = survey.loc[(survey["faults"] != "") & (survey["problem"] == ""), "unit"]
    return bool(len(units) and (units != "").all())
