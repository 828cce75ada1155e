"""Training the two kinds of classifier."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls
from sklearn.linear_model import Ridge

from sfd_core.features.examples import NEVER_HELD_OUT, Examples
from sfd_core.features.schema import Features, Schema
from sfd_core.models.classifiers import BroadClassifier, Ensemble, FusedClassifier, Projection
from sfd_core.models.combinations import Combinations
from sfd_core.models.compounds import synthesise
from sfd_core.models.sbelm.classifier import SBELMClassifier
from sfd_core.models.sbelm.network import Network
from sfd_core.models.sbelm.pairwise import PairwiseSBELM
from sfd_core.models.scaling import Scaling
from sfd_core.settings import Settings

# Ridge penalties for each row. Those of presence must survive interactions that nobody recorded.
_CLASS_SHRINKAGE, _PRESENCE_SHRINKAGE = 0.5, 5.0
# Points drawn around each class to centre the pairwise boundaries, and their scatter in units of
# the real one: new units stray farther than the training units do.
_DRAWN_A_CLASS, _DRAWN_SCATTER = 60, 2.5


def fit_fused(examples: Examples, settings: Settings) -> FusedClassifier:
    """The papers' model, on the features as they are."""
    model = PairwiseSBELM(settings.n_hidden, guided=False, random_state=settings.seed)
    model.fit(examples.features.values, examples.label)
    return FusedClassifier(model.network_, model.class_counts_, examples.members)


def fit_broad(
    examples: Examples, schema: Schema, settings: Settings
) -> tuple[BroadClassifier, np.ndarray]:
    """The broad models, and their probabilities for each example with its fold held out."""
    scaling = Scaling.fit(examples.features, examples.label, schema)
    features, present, fold = examples.features, examples.members[examples.label], examples.fold
    rng = np.random.default_rng(settings.seed)
    has_powers = scaling.is_power.any()
    if has_powers and settings.synthetic_compounds:
        mixed, faults, folds = synthesise(examples, schema, settings.synthetic_compounds, rng)
        features = Features.concatenate([features, mixed])
        present, fold = np.vstack([present, faults]), np.r_[fold, folds]
    standardised = scaling.standardise(features)

    combinations = Combinations.of(examples.members)
    presence = presence_logits = None
    if has_powers:
        presence, presence_logits = _fit_presence(
            standardised, present, fold, scaling.is_power, settings
        )
        combinations = combinations.penalised(presence_logits[: len(examples.label)])
    pairwise, pair_logits = _fit_pairwise(standardised, examples, fold, schema, settings)
    held_out = combinations.probabilities(pair_logits, presence_logits)[: len(examples.label)]
    return BroadClassifier(scaling, combinations, pairwise, presence), held_out


def _fit_presence(
    standardised: np.ndarray,
    present: np.ndarray,
    fold: np.ndarray,
    is_power: np.ndarray,
    settings: Settings,
) -> tuple[Ensemble, np.ndarray]:
    """One "present or not" SBELM a fault, on the powers, since only they can be synthesised."""
    projection, scores = _project(standardised, present, fold, is_power, _PRESENCE_SHRINKAGE)

    def fit(rows: np.ndarray) -> tuple[Network, ...]:
        model = SBELMClassifier(settings.n_hidden, direct_links=True, random_state=settings.seed)
        return tuple(model.fit(scores[rows], fault[rows]).network_ for fault in present.T)

    return _ensemble(projection, scores, fold, fit)


def _fit_pairwise(
    standardised: np.ndarray,
    examples: Examples,
    fold: np.ndarray,
    schema: Schema,
    settings: Settings,
) -> tuple[Ensemble, np.ndarray]:
    """One SBELM a pair of recorded label sets. Synthetic rows are scored but not learnt from."""
    real, classes = len(examples.label), len(examples.label_sets)
    targets = np.eye(classes)[examples.label]
    family = np.array([feature.family for feature in schema])
    parts = [
        _project(standardised, targets, fold, family == name, _CLASS_SHRINKAGE)
        for name in dict.fromkeys(family)
    ]
    # Each family counts by what it adds on held-out rows, not by its number of features.
    usual = targets.mean(axis=0)
    offered = np.transpose([(scores[:real] - usual).ravel() for _, scores in parts])
    shares = nnls(offered, (targets - usual).ravel())[0] + 1e-3
    projection = Projection(
        np.tensordot(shares, [part.weights for part, _ in parts], 1),
        np.tensordot(shares, [part.bias for part, _ in parts], 1),
    )
    scores = np.tensordot(shares, [scores for _, scores in parts], 1)

    def fit(rows: np.ndarray) -> tuple[Network, ...]:
        inputs, label = scores[:real][rows[:real]], examples.label[rows[:real]]
        # A handful of separable points would put a boundary anywhere between them. Points drawn
        # around each class, with the scatter that all classes show, put it in the middle.
        centres = np.array([inputs[label == each].mean(axis=0) for each in range(classes)])
        scatter = _DRAWN_SCATTER * (inputs - centres[label]).std() + 0.05 * centres.std()
        drawn = np.repeat(np.arange(classes), _DRAWN_A_CLASS)
        points = np.random.default_rng(settings.seed).normal(centres[drawn], scatter)
        model = PairwiseSBELM(settings.n_hidden, direct_links=True, random_state=settings.seed)
        return (model.fit(np.vstack([inputs, points]), np.r_[label, drawn]).network_,)

    return _ensemble(projection, scores, fold, fit)


def _project(
    standardised: np.ndarray,
    targets: np.ndarray,
    fold: np.ndarray,
    used: np.ndarray,
    shrinkage: float,
) -> tuple[Projection, np.ndarray]:
    """A ridge regression on the first rows, and each row's scores with its fold held out."""
    inputs, targets = standardised[: len(targets), used], targets.astype(np.float32)

    def fit(rows: np.ndarray) -> Projection:
        rows = rows[: len(targets)]
        ridge = Ridge(shrinkage * rows.sum(), copy_X=False).fit(inputs[rows], targets[rows])
        weights = np.zeros((len(used), targets.shape[1]), np.float32)
        weights[used] = ridge.coef_.reshape(targets.shape[1], -1).T
        return Projection(weights, ridge.intercept_)

    whole = fit(np.ones(len(fold), bool))
    scores = whole(standardised)
    for each in set(fold) - {NEVER_HELD_OUT}:
        scores[fold == each] = fit(fold != each)(standardised[fold == each])
    return whole, scores


def _ensemble(
    projection: Projection,
    scores: np.ndarray,
    fold: np.ndarray,
    fit: Callable[[np.ndarray], tuple[Network, ...]],
) -> tuple[Ensemble, np.ndarray]:
    """SBELMs on out-of-fold scores, which calibrates them, and their own out-of-fold logits."""
    networks = fit(np.ones(len(fold), bool))
    logits = np.hstack([network.logits(scores) for network in networks])
    for each in set(fold) - {NEVER_HELD_OUT}:
        held = fold == each
        logits[held] = np.hstack([network.logits(scores[held]) for network in fit(~held)])
    return Ensemble(projection, networks), logits
