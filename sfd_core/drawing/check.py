"""The drawing against the recordings. It is refused only where another clearly fits better."""

import json
import math
from collections.abc import Iterator
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.problem import Problem
from sfd_core.data.quality import SignalSpec
from sfd_core.data.setup import SETUP_FILE
from sfd_core.drawing import bearings, corrections
from sfd_core.drawing.claims import claims_of, support
from sfd_core.drawing.corrections import Corrections, Drawing
from sfd_core.drawing.sample import Sample, choose, too_fast
from sfd_core.errors import DatasetError
from sfd_core.features.signal import TOP
from sfd_core.features.speed.machine import plan_speed
from sfd_core.features.speed.resolve import SpeedPlan

FORMAT = 1  # raise it when the comparison would give another answer
_STATED_ERROR = math.log(1.1)
# A claim's support counts between these two, so that no loud one outvotes the others, and a faint
# one is not taken for an absent one.
_ABSENT, _CERTAIN = 0.5, 1.25
_BETTER, _AS_GOOD = 0.6, 0.3  # the support that another drawing must have more, and that ties
_OFF_SPEED = 1.5  # the support that a unit of log speed off the stated one costs, up to a claim's
_MOST_NAMED = 2


def problems_of_drawing(dataset: Dataset, rows: pd.DataFrame, cache: Cache | None) -> list[Problem]:
    """Given surveyed rows that can be used."""
    spec, cache = SignalSpec.from_survey(dataset.setup, rows), cache or Cache()
    if impossible := list(_impossible(spec, rows["rpm"])):
        return impossible
    setup, speed = spec.setup, plan_speed(dataset, rows, spec, cache)
    if not speed or not (setup.drivetrain.meshes or setup.tacho):
        return []
    chosen = choose(rows)
    described = replace(spec, setup=replace(setup, limits=None, faults=()))
    key = cache_key(
        "drawing", FORMAT, described, speed, chosen[["signal_id", "rpm"]].to_csv(index=False)
    )
    if not (found := cache.get([key]).get(key)):
        problems = _compare(Sample(dataset, chosen, spec, speed), spec, speed)
        cache.put({key: (found := json.dumps([*map(astuple, problems)]).encode())})
    return [Problem(*each) for each in json.loads(found)]


def _impossible(spec: SignalSpec, rpm: pd.Series) -> Iterator[Problem]:
    """What cannot be right, whatever the recordings show."""
    drivetrain, limits = spec.setup.drivetrain, spec.setup.limits
    try:
        _ = spec.drivetrain
        for key, limit in limits.by_name().items() if limits else ():
            if limit.channel:
                spec.channel_of(f"[limits] {key}", limit.channel)
    except DatasetError as error:
        message = str(error).removeprefix(f"{SETUP_FILE}: ")
        yield Problem("error", SETUP_FILE, message, "Name one of those.")
    for bearing in drivetrain.bearings:
        shaft_hz = rpm.median() / 60 * drivetrain.shafts[bearing.shaft].order
        for message, fix in bearings.mistakes(bearing, shaft_hz):
            yield Problem("error", SETUP_FILE, f"bearing {bearing.name!r}: {message}", fix)
    for part in drivetrain.of_damage("level"):
        if (hz := part.frequency(rpm.min()) * (1 - part.width)) > (
            top := TOP * spec.sample_rate / 2
        ):
            message = (
                f"order {part.component!r} lies at {hz:,.0f} Hz, but the recordings show nothing "
                f"above {top:,.0f} Hz"
            )
            yield Problem("error", SETUP_FILE, message, "Correct it, or record at a higher rate.")


def _compare(sample: Sample, spec: SignalSpec, speed: SpeedPlan) -> Iterator[Problem]:
    drawing, setup = sample.drawing, spec.setup
    if setup.tacho and not sample.is_timed:
        message = "the tachometer gives no regular pulses in most recordings, and is not used there"
        yield Problem("warning", SETUP_FILE, message, "Check its channel and its signal.")
    views = sample.views(drawing)
    found, ratio = support(drawing.drivetrain, [view.heights for view in views]), too_fast(views)
    unclear = [claim for claim in claims_of(drawing.drivetrain) if found[claim.subject] < 1]
    off_speed = [f"the tachometer gives {ratio:.3g} times the stated `rpm`"] * (
        sample.is_timed and abs(math.log(ratio)) > _STATED_ERROR
    )
    if not (unclear or off_speed):
        return
    missing = [f"{claim.subject} does not show at order {claim.order:.4g}" for claim in unclear]
    confirmed = {claim.kind for claim in claims_of(drawing.drivetrain) if found[claim.subject] >= 1}
    sample.is_lost = any(claim.kind == "mesh" for claim in unclear) or "gear" not in confirmed
    if better := _better(sample, _corrections(sample, spec, speed)):
        message = f"the drawing does not fit the recordings: {[*off_speed, *missing][0]}"
        yield Problem("error", SETUP_FILE, message, f"They fit {', or '.join(better)}.")
        return
    for text in off_speed:
        yield Problem("warning", SETUP_FILE, text, "`rpm` is the speed of shaft 1; check both.")
    if {"mesh", "gear"} <= {claim.kind for claim in unclear}:
        fix = "Whether it is quiet or wrongly described cannot be told: check its teeth and `rpm`."
        yield Problem("warning", SETUP_FILE, missing[0], fix)
    elif unclear:
        subjects = ", ".join(claim.subject for claim in unclear)
        message = (
            f"the recordings show too little of {subjects} to confirm that part of the drawing"
        )
        yield Problem("note", SETUP_FILE, message, "Nothing in them speaks against it.")


def _corrections(sample: Sample, spec: SignalSpec, speed: SpeedPlan) -> Corrections:
    drawing = sample.drawing
    yield from corrections.of_stages(drawing, as_pairs=bool(spec.setup.gear_pairs))
    if sample.is_timed:
        yield from corrections.of_tacho(drawing, np.nan_to_num(too_fast(sample.views(drawing))))
    elif speed.rpm_range and sample.states_speeds and sample.is_lost:
        yield from corrections.of_speed(drawing, sample.search(), speed.rpm_range[0])


def _better(sample: Sample, others: Corrections) -> list[str]:
    """The best of the other drawings, if they clearly fit better."""
    gains = {
        words: _score(sample, other, sample.drawing) - _score(sample, sample.drawing, other)
        for words, other in others
    }
    enough = max(_BETTER, max(gains.values(), default=0) - _AS_GOOD)
    return [words for words, gain in gains.items() if gain >= enough][:_MOST_NAMED]


def _score(sample: Sample, drawing: Drawing, rival: Drawing) -> float:
    views = sample.views(drawing)
    found = support(drawing.drivetrain, [view.heights for view in views], rival.drivetrain)
    off = np.nan_to_num(abs(math.log(too_fast(views))))
    supported = np.clip([*found.values()], _ABSENT, _CERTAIN) - _ABSENT
    return supported.sum() - min(_OFF_SPEED * off, _CERTAIN - _ABSENT)
