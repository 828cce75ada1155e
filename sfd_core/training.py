"""From a labelled data set to a `Diagnoser`, in the stages that the pipeline shows as assets."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sfd_core.data.cache import Cache, Progress
from sfd_core.data.dataset.identities import identities
from sfd_core.data.dataset.splits import SplitPlan, assign_splits
from sfd_core.data.dataset.survey import survey
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.decoding import squash
from sfd_core.data.labels.names import NORMAL, parse_faults
from sfd_core.decision.cross_validation import CrossValidation, HeldOut
from sfd_core.decision.levels import require_measurable
from sfd_core.decision.scope import Scope
from sfd_core.detectors.fitting import fit_inspector
from sfd_core.detectors.inspector import Inspection
from sfd_core.diagnoser import Diagnoser
from sfd_core.drawing.check import problems_of_drawing
from sfd_core.errors import DatasetError
from sfd_core.features.examples import Examples
from sfd_core.features.extractor import Extractor
from sfd_core.features.planning import plan_extractor
from sfd_core.features.table import FeatureTable, extract_features
from sfd_core.labelling.labels import Blend, Fusion, Label
from sfd_core.labelling.scores import indicator
from sfd_core.labelling.trust import fit_blend
from sfd_core.labelling.tuning import Thresholds, tune
from sfd_core.models.fitting import fit_broad, fit_fused
from sfd_core.models.search import held_out_accuracy
from sfd_core.notes import shortcomings, undetectable
from sfd_core.settings import Settings


def train(
    folder: str | Path, settings: Settings | None = None, cache: Cache | None = None
) -> tuple[Diagnoser, FeatureTable]:
    """Split a data set and learn from it.

    Parameters
    ----------
    folder : str or Path
        Recordings with a label sheet, or in sub-folders that are named after their faults.
    settings : Settings, optional
        By default, `preset("auto")`.
    cache : Cache, optional
        Keeps the features between calls.

    Returns
    -------
    model : Diagnoser
    features : FeatureTable
        Of every labelled recording, with its split.

    Raises
    ------
    SfdError
        If the data set cannot be learnt from; the message says why.

    Examples
    --------
    >>> from sfd_core import preset
    >>> model, features = train("data/bench", preset(test_size=0.25))
    >>> "crack" in model.faults
    True
    """
    settings = settings or Settings()
    dataset = Dataset.open(Path(folder))
    recordings = survey(dataset, cache)
    splits, _ = assign_splits(recordings, settings.split, settings.seed)
    table = build_features(dataset, recordings.assign(split=splits), settings, cache)
    return tune_thresholds(fit_models(table.split("train"), settings), table.split("val")), table


def build_features(
    dataset: Dataset,
    recordings: pd.DataFrame,
    settings: Settings,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> FeatureTable:
    """The labelled recordings' features. Only the training rows decide how they are computed."""
    labelled = recordings[recordings["faults"] != ""]
    _require_every_class(labelled)
    training = labelled[labelled["split"] == "train"]
    _require_something_to_learn(training, settings)
    doubts = () if settings.follows_papers else _doubts_of_drawing(dataset, training, cache)
    extractor = plan_extractor(
        dataset,
        training,
        cache or Cache(),
        families=settings.families,
        window=settings.window_samples,
        wavelet=settings.wavelets[0],
        level=settings.levels[0],
    )
    require_measurable(extractor.spec.setup.limits, extractor)
    computed = 0
    if _searches(settings):
        choosing = training[_chooses_wavelet(training, settings)]
        best = _best_wavelet(dataset, choosing, extractor, settings, cache, progress)
        extractor, computed = best.extractor, best.computed
    table = extract_features(dataset, labelled, extractor, cache, progress)
    _require_every_class(table.surveyed)
    # Without a cache, those that chose the wavelet were computed twice.
    return replace(table, computed=min(table.computed + computed, len(labelled)), doubts=doubts)


@threadpool_limits.wrap(1, "blas")  # or rounding, and so the model, would depend on the cores
def fit_models(training: FeatureTable, settings: Settings) -> Diagnoser:
    """Every model of a diagnoser. Its thresholds are still 0.5."""
    _require_something_to_learn(training.recordings, settings)
    seen, extractor = identities(training.recordings), training.extractor
    if _searches(settings):  # the 2015 paper trains on the half that did not choose the wavelet
        training = training.select(~_chooses_wavelet(training.recordings, settings, spare=True))
    examples = Examples.of(training, settings.seed)
    stated = {} if settings.follows_papers else _stated_parts(extractor, examples.faults)
    fitted = fit_inspector(examples, extractor, stated, settings.false_reject_budget)
    scope = Scope.fit(fitted.held_out, examples.label, fitted.inspector.reference, extractor)
    if extractor.speed and not extractor.speed.rpm_range:  # only the tachometer knew the speeds
        speed = replace(extractor.speed, rpm_range=(scope.slowest, scope.fastest))
        extractor = replace(extractor, speed=speed)
        require_measurable(extractor.spec.setup.limits, extractor)
    spec = replace(extractor.spec, setup=replace(extractor.spec.setup, limits=None))
    labeller: Blend | Fusion
    if settings.follows_papers:
        labels = tuple(
            Label(f, trust=1, units=examples.units(examples.having({f}))) for f in examples.faults
        )
        labeller = Fusion(labels, fit_fused(examples, settings))
    else:
        classifier, broad = None, np.empty((len(examples.label), 1))
        if examples.faults:
            classifier, broad = fit_broad(examples, extractor.schema, settings)
        labeller = fit_blend(examples, fitted, classifier, broad)
    model = Diagnoser(
        settings,
        replace(extractor, spec=spec),
        fitted.inspector,
        labeller,
        scope,
        Thresholds.untuned(len(labeller.labels)),
        limits=extractor.spec.setup.limits,
        label_sets=examples.label_sets,
        held_out=(),
        seen=np.unique(seen),
        notes=shortcomings(training, labeller.labels, fitted.inspector),
    )
    if isinstance(labeller, Fusion):  # the papers tune on a validation set alone
        return model
    return replace(
        model, held_out=tuple(_held_out(model, labeller, examples, fitted.held_out, broad))
    )


def _held_out(
    model: Diagnoser, blend: Blend, examples: Examples, inspection: Inspection, broad: np.ndarray
) -> Iterator[HeldOut]:
    starts = np.flatnonzero(np.diff(examples.recording)) + 1
    for rows in np.split(np.arange(len(examples.label)), starts):
        own = inspection.rows(rows)
        found = model.assess(own, blend.opinion(own, model.settings.worst_share, broad[rows]))
        # Only these can change a verdict, and all of them would swell the stored model.
        found = replace(found, checks=tuple(check for check in found.checks if check.is_over))
        yield HeldOut(found, examples.label_sets[examples.label[rows[0]]], examples.group[rows[0]])


def tune_thresholds(diagnoser: Diagnoser, validation: FeatureTable) -> Diagnoser:
    """Set the thresholds from the validation recordings and the model's out-of-fold scores."""
    held, share = diagnoser.held_out, diagnoser.settings.worst_share
    inspections = map(diagnoser.inspector.inspect, validation.windows)
    scores = [diagnoser.labeller.opinion(each, share).scores for each in inspections]
    scores += [np.r_[h.assessment.normal, *h.assessment.probabilities.values()] for h in held]
    if not scores:
        note = "There were no validation recordings, so the threshold is an untuned 0.5."
        return replace(diagnoser, notes=(*diagnoser.notes, note))
    faults = [*map(parse_faults, validation.recordings["faults"]), *(h.faults for h in held)]
    labels = (NORMAL, *diagnoser.faults)
    truth = indicator((each or (NORMAL,) for each in faults), labels)
    model = replace(
        diagnoser,
        tuned=tune(np.array(scores), truth, diagnoser.settings),
        held_out=(),
        seen=np.union1d(diagnoser.seen, identities(validation.recordings)),
    )
    if len(held) < 2:
        return model
    verdicts, truth = [model.decide(each.assessment) for each in held], truth[len(validation) :]
    named = indicator(([NORMAL] if v.verdict == "pass" else v.faults for v in verdicts), labels)
    return replace(
        model,
        notes=(*model.notes, *undetectable(model.faults, truth[:, 1:], named[:, 0])),
        cross_validation=CrossValidation.of(named, truth, np.array([each.unit for each in held])),
    )


def _doubts_of_drawing(
    dataset: Dataset, training: pd.DataFrame, cache: Cache | None
) -> tuple[str, ...]:
    """Raises DatasetError if it is clearly wrong, since that would blind the model."""
    usable = training[training["problem"] == ""]
    problems = problems_of_drawing(dataset, usable, cache) if len(usable) else []
    if errors := [str(each) for each in problems if each.severity == "error"]:
        raise DatasetError(" ".join(errors))
    return tuple(map(str, problems))


def _stated_parts(extractor: Extractor, recorded: tuple[str, ...]) -> dict[str, str]:
    """[faults], with each label spelt as the recordings' labels spell it."""
    spelling = {squash(label): label for label in recorded}
    stated = extractor.spec.setup.fault_parts()
    return {spelling.get(squash(label), label): part for label, part in stated.items()}


def _searches(settings: Settings) -> bool:
    return len(settings.wavelets) * len(settings.levels) > 1


def _chooses_wavelet(training: pd.DataFrame, settings: Settings, spare: bool = False) -> np.ndarray:
    """Half of each class. A class too small to halve chooses too, unless it must be spared."""
    halves, _ = assign_splits(training.assign(split=""), SplitPlan(0.5, 0), settings.seed)
    chosen = halves == "val"
    too_small = chosen.groupby(training["faults"]).transform("sum") < 2
    return (chosen & ~too_small if spare else chosen | too_small).to_numpy()


def _best_wavelet(
    dataset: Dataset,
    recordings: pd.DataFrame,
    extractor: Extractor,
    settings: Settings,
    cache: Cache | None,
    progress: Progress | None,
) -> FeatureTable:
    """The features of these recordings under the wavelet and level that tell them apart best."""

    def accuracy(table: FeatureTable) -> float:
        _require_something_to_learn(table.recordings, settings)
        return held_out_accuracy(Examples.of(table, settings.seed), settings)

    pairs = product(settings.levels, settings.wavelets)  # a tie goes to the lower level
    candidates = (replace(extractor, wavelet=wavelet, level=level) for level, wavelet in pairs)
    tables = (extract_features(dataset, recordings, each, cache, progress) for each in candidates)
    return max(tables, key=accuracy)


def _require_every_class(labelled: pd.DataFrame) -> None:
    for faults, rows in labelled.groupby("faults"):
        if (rows["problem"] != "").all():
            first = rows.iloc[0]
            raise DatasetError(
                f"no recording of {faults} can be used; {first['file']}: {first['problem']}"
            )


def _require_something_to_learn(training: pd.DataFrame, settings: Settings) -> None:
    healthy = training["faults"] == NORMAL
    if not healthy.any():
        raise DatasetError(f"there is no healthy recording to train on: label some {NORMAL}")
    if healthy.all() and settings.follows_papers:
        raise DatasetError(
            f"there is no faulty recording to train on, and preset {settings.name} needs some: "
            "use auto"
        )
