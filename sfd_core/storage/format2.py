"""From format 2 of models and feature tables to the tree that `codec.decode` reads.

Format 2 stored each object as the list of its fields. Its models had more rules than today's, so
each is given the nearest setting of those that remain.
"""

import math
from typing import Any

import numpy as np

from sfd_core.storage import healthy_ranges
from sfd_core.storage.codec import Arrays, decode

type Tree = dict[str, Any]

_FIELDS = {
    "anomaly": "columns spread between_speeds is_band limit typical",
    "baseline": "scaling ranges typical",
    "bearing": "name shaft bpfo bpfi bsf",
    "bearing entry": "name shaft balls ball_diameter pitch_diameter contact_angle bpfo bpfi bsf",
    "calibrated": "scaling combinations pairwise presence",
    "channels": "names vibration tacho chosen strict",
    "combinations": "members seen prior_penalty",
    "cross-validation": "f_measure false_reject_rate escape_rate units chance",
    "detector": "part prior columns weights strongest strongest_weight rivals naming_limit spread "
    "between_speeds lowered_by",
    "diagnoser": "settings extractor label_sets scorer baseline scope tuned held_out seen notes "
    "cross_validation",
    "drivetrain": "stages bearings",
    "ensemble": "projection networks",
    "extractor": "spec families window wavelet level speed drivetrain removes_hum cleans",
    "fused": "pairwise class_counts members",
    "gear pair": "driving driven",
    "head": "label detectors explainers broad_share veto units broad_limit maskers",
    "healthy range": "slowest fastest centre spread limit",
    "held out": "scores present recording abnormal unit",
    "hybrid": "inspector anomaly heads broad recogniser trusts_broad",
    "inspector": "reference detectors",
    "limit": "warning alarm",
    "limits": "rms peak velocity_rms",
    "loudness": "names weights lowest",
    "network": "hidden_weights hidden_bias output_weights direct_weights output_bias",
    "projection": "weights bias",
    "recogniser": "columns whitening centres farthest",
    "reference": "speeds centre slope offsets anchors anchor_spread loadings factor_range spread "
    "sweeps loudness",
    "scaling": "is_power channel levels typical_rpm slope centre spread",
    "scope": "slowest fastest level_columns quietest loudest ambiguity_columns ambiguity "
    "reach floors",
    "settings": "name seed split families window_samples wavelets levels scorer n_hidden "
    "synthetic_compounds threshold_search false_reject_budget worst_share",
    "setup": "sample_rate rpm channels gear_pairs tacho variable signal_unit simulated bearings "
    "faults limits skip_rows time_column ignore_columns records extensions file_pattern labels",
    "signal": "setup sample_rate layout signal_units min_samples",
    "speed plan": "rpm_range guessed",
    "split": "val test compound_val",
    "tacho": "channel pulses_per_rev",
    "thresholds": "values curves",
}
"""Later fields were dropped."""
_FAMILIES = {"gears": "gear averages", "orders": "order bands", "envelopes": "envelope bands"}
_GAIN_MARGIN = 2.0  # dB in format 2, by which a gain is told from a load among the factors


def named(tree: Any, arrays: Arrays | None = None) -> Any:
    """With each field under its name, and each array in its place."""
    if isinstance(tree, list | tuple):
        return [named(each, arrays) for each in tree]
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    if tag == "$array":
        return decode(tree, arrays)
    if tag == "$dict":
        return tree
    fields = dict(zip(_FIELDS[tag].split(), named(content, arrays), strict=False))
    fields.pop("removes_hum", None)
    if "families" in fields:
        fields["families"] = [_FAMILIES.get(name, name) for name in fields["families"]]
    return {tag: fields}


def model(tree: Tree, arrays: Arrays) -> Tree:
    old = named(tree, arrays)["diagnoser"]
    ((kind, scorer),) = old.pop("scorer").items()
    quietest: list = []
    recorded, baseline = sorted(set().union(*old["label_sets"])), old.pop("baseline")
    if kind == "hybrid":
        inspector, quietest = _inspector(scorer)
        labels = [_label(each["head"], scorer) for each in scorer["heads"]]
        classifier = scorer["broad"] and _broad(scorer["broad"]["calibrated"])
    else:
        inspector = healthy_ranges.inspector(baseline["baseline"])
        labels = [{"name": name, "trust": 1} for name in recorded]
        classifier = {"fused": scorer} if kind == "fused" else _broad(scorer)
    setup = old["extractor"]["extractor"]["spec"]["signal"]["setup"]["setup"]
    names = [label["name"] for label in labels]
    labeller = {"labels": [{"label": label} for label in labels], "classifier": classifier}
    blend = {"blend": labeller | {"recorded": [*map(names.index, recorded)]}}
    return {
        "diagnoser": old
        | {
            "limits": setup.pop("limits", None),
            "inspector": {"inspector": inspector},
            "labeller": {"fusion": labeller} if kind == "fused" else blend,
            "scope": {"scope": _scope(old["scope"]["scope"], quietest)},
            "held_out": _held_out(old["held_out"]["held out"], names) if old["held_out"] else [],
        }
    }


def _inspector(hybrid: Tree) -> tuple[Tree, list]:
    """And the least loudness of a healthy unit, which was part of the reference."""
    old = hybrid["inspector"]["inspector"]
    reference = old["reference"]["reference"]
    loadings, loudness = reference.pop("loadings"), reference.pop("loudness")["loudness"]
    is_gain = reference["factor_range"][2] == _GAIN_MARGIN
    reference |= {
        "gains": loadings[is_gain],
        "loads": loadings[~is_gain],
        "factor_range": reference["factor_range"][:2],
    }
    for detector in (each["detector"] for each in old["detectors"]):
        # Format 2 worked these two out for each verdict.
        limit = detector["naming_limit"]
        detector["spread"] = max(detector["spread"], limit / 4)
        detector["limit"] = limit + max(detector.pop("lowered_by"), 0.75 * detector["spread"])
    return {
        "reference": {"reference": reference},
        "parts": {"part detectors": {"detectors": old["detectors"]}},
        "spectrum": {"spectrum mask": hybrid["anomaly"]["anomaly"]},
    }, [[*each] for each in zip(loudness["names"], loudness["lowest"].tolist(), strict=True)]


def _label(head: Tree, hybrid: Tree) -> Tree:
    """Three rules let the broad models decide beyond their share. They now raise that share."""
    least = 1 if hybrid["trusts_broad"] else 0.5 if hybrid["recogniser"] or head["maskers"] else 0
    return {
        "name": head["label"],
        "detectors": head["detectors"],
        "other_causes": head["explainers"],
        "trust": max(head["broad_share"], least) if head["units"] else 0,
        "units": head["units"],
        "surest": math.log(5 * head["units"] + 7.5),
    }


def _broad(old: Tree) -> Tree:
    """The noise level no longer counts by itself, since it changes with the sensor's gain."""
    scaling = old["scaling"]["scaling"]
    counts = ~np.isin(np.arange(len(scaling["centre"])), scaling["levels"])
    scaled = {key: scaling[key] * counts for key in ("centre", "slope")}
    return {"broad": old | {"scaling": {"scaling": scaling | scaled}}}


def _scope(old: Tree, quietest: list) -> Tree:
    by_range = min(0.08 + 0.4 * math.log(old["fastest"] / old["slowest"]), 0.3)
    return {
        **{key: old[key] for key in ("slowest", "fastest", "ambiguity")},
        "reach": math.log(old["reach"]) + 0.04 if old.get("reach") else by_range,
        "floors": np.empty(0) if old.get("floors") is None else old["floors"],
        "loudest": 4.0,  # as for a handful of healthy units
        "quietest": {"$dict": quietest},
    }


def _held_out(old: Tree, names: list[str]) -> list[Tree]:
    """Only a model whose thresholds are not yet tuned has these, and it had one for each window."""
    recording, found = old["recording"], []
    # Format 1 kept neither of these.
    abnormal = 0 * recording if old.get("abnormal") is None else old["abnormal"]
    unit = recording if old.get("unit") is None else old["unit"]
    for rows in (recording == each for each in np.unique(recording[recording >= 0])):
        normal, *faults = old["scores"][rows].mean(axis=0).tolist()
        check = {"name": "spectrum", "value": abnormal[rows].mean(), "limit": 0.5, "unit": ""}
        assessment = {
            "normal": normal,
            "probabilities": {"$dict": [[*each] for each in zip(names, faults, strict=True)]},
            "checks": [{"check": check}],
        }
        present = np.compress(old["present"][rows][0], names).tolist()
        held = {"assessment": {"assessment": assessment}, "faults": present, "unit": unit[rows][0]}
        found.append({"held out": held})
    return found
