"""What is wrong with a data set's files and labels, each problem with its file and its fix."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from sfd_core.data.dataset.folder import possible_recordings
from sfd_core.data.dataset.splits import leaks
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.formats import extension
from sfd_core.data.labels.names import NORMAL, look_alike, looks_healthy, parse_faults
from sfd_core.data.problem import Problem
from sfd_core.data.recording import RATE_TOLERANCE, same_rate

MIN_UNITS = 3  # two to learn from, one to test on
MAX_FAULTS = 100


def problems_of_files(dataset: Dataset, recordings: pd.DataFrame) -> list[Problem]:
    """Given the data set's survey."""
    labelled = recordings[recordings["faults"] != ""]
    usable = labelled[labelled["problem"] == ""]
    return [
        *dataset.problems,
        *_files(recordings),
        *_skipped(dataset),
        *_overruled_rates(dataset.table, recordings),
        *_duplicates(usable),
        *(
            Problem("error", "", leak, "Pin them to one split, or clear their `split` cells.")
            for leak in leaks(usable)
        ),
        *_classes(labelled, usable),
        *_spellings(labelled),
        *_giveaways(labelled[labelled["n_channels"] > 0]),
        *_gaps(usable),
    ]


def _files(recordings: pd.DataFrame) -> Iterator[Problem]:
    unlabelled, unit = recordings["faults"] == "", recordings["unit"]
    # A labelled unit that is measured again and again is being watched; no label was forgotten.
    watched = (recordings["time"] != "") & (unit != "") & unit.isin(unit[~unlabelled])
    for row in recordings[(recordings["problem"] != "") | (unlabelled & ~watched)].itertuples():
        if row.problem:
            yield Problem("warning", row.file, row.problem, row.fix)
        else:
            fix = "Label it to learn from it; until then it is only diagnosed."
            yield Problem("warning", row.file, "it is unlabelled", fix)


def _skipped(dataset: Dataset) -> Iterator[Problem]:
    """Files that may be recordings, but have an extension that the data set does not take."""
    kinds: dict[str, list[str]] = {}
    for file in sorted({*possible_recordings(dataset.folder)} - {*dataset.table["file"]}):
        kinds.setdefault(extension(file), []).append(file)
    for suffix, files in kinds.items():
        message = "it is skipped" + f", as are {len(files) - 1:,} more like it" * (len(files) > 1)
        fix = f'If it is a recording, put `extensions = ["{suffix}"]` in dataset.toml.'
        yield Problem("warning", files[0], message, fix)


def _overruled_rates(table: pd.DataFrame, recordings: pd.DataFrame) -> Iterator[Problem]:
    actual = dict(zip(recordings["file"], recordings["sample_rate"], strict=True))
    for row in table[table["sample_rate"] > 0].itertuples():
        if (rate := actual.get(row.file, 0)) > 0 and not same_rate(rate, row.sample_rate):
            message = (
                f"it carries {rate:,.6g} Hz, but the label sheet says {row.sample_rate:,.6g} Hz"
            )
            yield Problem(
                "warning", row.file, message, "The file's rate is used; correct the cell."
            )


def _duplicates(usable: pd.DataFrame) -> Iterator[Problem]:
    originals: dict[str, tuple[str, str]] = {}
    for row in usable[usable.duplicated("signal_id", keep=False)].itertuples():
        file, faults = originals.setdefault(row.signal_id, (row.file, row.faults))
        if faults != row.faults:
            message = f"it is labelled {row.faults}, but its duplicate {file} is labelled {faults}"
            yield Problem("error", row.file, message, "Remove one, or correct its label.")
        elif file != row.file:
            fix = "Remove one; until then both stay in one split."
            yield Problem("warning", row.file, f"it is a duplicate of {file}", fix)


def _classes(labelled: pd.DataFrame, usable: pd.DataFrame) -> Iterator[Problem]:
    if labelled.empty:
        fix = (
            "Add a labels.csv with `file` and `faults`, or sub-folders such as normal/ and crack/."
        )
        yield Problem("error", "", "there is no labelled recording", fix)
        return
    firsts = labelled.drop_duplicates("faults")
    if len(firsts) == 1 and (only := firsts["faults"].iloc[0]) != NORMAL:
        fix = f"Label the healthy ones {NORMAL}. Without a sheet, the top folders are labels."
        yield Problem("error", "", f"every recording is labelled {only}", fix)
    elif NORMAL not in set(firsts["faults"]):
        message = "no recording is labelled normal, so no gearbox can be found healthy"
        yield Problem("error", "", message, f"Add healthy recordings, or label them {NORMAL}.")
    units = usable.groupby("faults")["group"].nunique().to_dict()
    learnable = set(usable.loc[usable["split"].isin(["", "train"]), "faults"])
    taught = {fault for label in learnable for fault in parse_faults(label) or [NORMAL]}
    for row in firsts.itertuples():
        count = units.get(row.faults, 0)
        lost = not taught.issuperset(parse_faults(row.faults) or [NORMAL])
        if count == 0:
            message = f"no recording of {row.faults} is usable (this one: {row.problem})"
            fix = "Mend its recordings, or remove their labels."
            yield Problem("error", row.file, message, fix)
        elif lost:
            message = (
                f"every recording of {row.faults} is pinned to val or test, so it is not learnt"
            )
            yield Problem("warning", row.file, message, "Clear some `split` cells to learn it.")
        elif count < MIN_UNITS:
            message = f"{row.faults} has too few units to both learn and test: {count}"
            yield Problem("warning", row.file, message, f"Record at least {MIN_UNITS} units.")


def _spellings(labelled: pd.DataFrame) -> Iterator[Problem]:
    counts, example = Counter[str](), dict[str, str]()
    sizes = labelled["faults"].value_counts()
    for row in labelled.drop_duplicates("faults").itertuples():
        for fault in parse_faults(row.faults):
            counts[fault] += sizes[row.faults]
            example.setdefault(fault, row.file)
    if len(counts) > MAX_FAULTS:
        message = f"the labels name {len(counts):,} faults; the limit is {MAX_FAULTS}"
        yield Problem("error", "", message, "Keep serial numbers and remarks out of the labels.")
        return
    names = [name for name, _ in counts.most_common()]
    slips = [(rare, usual) for usual, rare in combinations(names, 2) if look_alike(rare, usual)]
    slips += [(name, NORMAL) for name in names if looks_healthy(name) and name != "abnormal"]
    for name in names:
        parts = re.split(r"\s*/\s*|\s+and\s+|\s+", name)
        if len(parts) > 1 and all(part in counts for part in parts):
            slips.append((name, "+".join(parts)))
    for slip, meant in slips:
        message = f"the label `{slip}` looks like `{meant}`"
        yield Problem("warning", example[slip], message, "If they are the same, spell them alike.")


def _giveaways(readable: pd.DataFrame) -> Iterator[Problem]:
    """Classes that a property of the files tells from the rest, with no look at the vibration."""
    properties = {  # the values, their unit, and the gap that makes two of them differ
        "sample rate": (readable["sample_rate"], " Hz", 1 + RATE_TOLERANCE),
        "length": (readable["n_samples"] / readable["sample_rate"], " s", 1.2),
        "channel count": (readable["n_channels"], "", 1.001),
    }
    for name, (values, unit, gap) in properties.items():
        ordered = values.sort_values()
        kinds = (ordered > gap * ordered.shift()).cumsum()
        counts = pd.crosstab(readable["faults"], kinds)
        for kind in counts.columns if len(counts.columns) > 1 else ():
            # Most of some classes' recordings are of this kind, and nearly none of the others'.
            share = counts[kind] / counts.sum(axis=1)
            inside = share.index[share >= 0.5]
            telling = ((share >= 0.5) | (share <= 0.1)).all() and 0 < len(inside) < len(share)
            if telling and kind != counts.gt(0).sum().idxmax() and counts[kind].sum() > 1:
                rows = kinds.index[kinds == kind]
                yield Problem(
                    "warning",
                    readable.loc[rows.min(), "file"],
                    f"the {name} gives the class away: {values[rows].median():,.6g}{unit} for "
                    f"{', '.join(inside)}, but not for the other classes",
                    "Record every class in the same way, or the scores may flatter the model.",
                )


def _gaps(usable: pd.DataFrame) -> Iterator[Problem]:
    """Cells left empty in a column that is otherwise filled, and recordings that stop early."""
    for column, empty, effect in (
        ("unit", usable["unit"] == "", "each counts as a gearbox of its own"),
        ("rpm", usable["rpm"].isna(), "their speed is not checked"),
    ):
        if empty.any() and not empty.all():
            message = f"it is one of {empty.sum():,} recordings without `{column}`, so {effect}"
            yield Problem("warning", usable["file"][empty].iloc[0], message, "Fill in the column.")
    seconds = usable["n_samples"] / usable["sample_rate"]
    usual = seconds.groupby(usable["faults"]).transform("median")
    for at in usable.index[seconds < 0.6 * usual]:
        message = f"it lasts {seconds[at]:.3g} s, where its class usually lasts {usual[at]:.3g} s"
        yield Problem("warning", usable["file"][at], message, "Check that it was not cut short.")
