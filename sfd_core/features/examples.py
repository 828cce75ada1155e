"""Training windows with their labels, dealt into folds that keep each unit together."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from sfd_core.data.labels.names import parse_faults
from sfd_core.features.schema import Features

if TYPE_CHECKING:
    from sfd_core.features.table import FeatureTable

FOLDS = 5
NEVER_HELD_OUT = -1
_UNNAMED_UNITS = 3  # a label set's recordings count as at most so many, if none names its unit
_SPEED_GAP = 1.04  # speeds closer than this are one setting of the bench
_WINDOWS_A_RECORDING = 32  # more add time, not knowledge


@dataclass(frozen=True, eq=False)
class Examples:
    """One row a window. Label set 0 is the healthy one."""

    features: Features
    label_sets: tuple[tuple[str, ...], ...]
    label: np.ndarray
    recording: np.ndarray
    group: np.ndarray
    fold: np.ndarray
    named_units: bool = True
    """Without names, the recordings of one label set may all come from one gearbox."""

    @classmethod
    def of(cls, table: FeatureTable, seed: int) -> Self:
        parsed = [parse_faults(text) for text in table.recordings["faults"]]
        label_sets = tuple(sorted(set(parsed), key=lambda faults: (len(faults), faults)))
        label = np.array([label_sets.index(faults) for faults in parsed])
        group = np.unique(table.recordings["group"].to_numpy(str), return_inverse=True)[1]
        speed = speed_steps(np.array([windows.rpm.mean() for windows in table.windows]))
        # Without units, recordings at one speed may be near copies: hold out whole speeds.
        named = bool((table.recordings["unit"] != "").any())
        by_speed = speed.max() >= 2 and not named
        fold = _deal(label, speed if by_speed else group, np.random.default_rng(seed))
        features, owner = table.stack(_WINDOWS_A_RECORDING)
        return cls(features, label_sets, label[owner], owner, group[owner], fold[owner], named)

    @property
    def faults(self) -> tuple[str, ...]:
        return tuple(sorted(set().union(*self.label_sets)))

    @property
    def members(self) -> np.ndarray:
        """(label sets, faults): which fault is in which set."""
        faults = self.faults
        return np.array([[fault in named for fault in faults] for named in self.label_sets], bool)

    @property
    def healthy_fold(self) -> np.ndarray:
        """Folds of healthy rows by unit, or by recording if there is only one unit."""
        for owner in self.group, self.recording:
            number = np.unique(np.where(self.healthy, owner, -1), return_inverse=True)[1]
            if len(set(number[self.healthy])) > 1:
                return number % (2 * FOLDS)
        return np.full(len(self.label), NEVER_HELD_OUT)

    @property
    def weight(self) -> np.ndarray:
        """For each row, so that each unit weighs 1 in each of its states."""
        state = self.group * len(self.label_sets) + self.label
        return 1 / np.bincount(state)[state]

    def having(self, faults: set[str]) -> np.ndarray:
        """The rows with any of these faults."""
        return np.array([bool(faults.intersection(each)) for each in self.label_sets])[self.label]

    def units(self, rows: np.ndarray) -> int:
        """How many physical gearboxes these rows stand for."""
        count = len(set(self.group[rows]))
        return (
            count if self.named_units else min(count, _UNNAMED_UNITS * len(set(self.label[rows])))
        )

    @property
    def healthy(self) -> np.ndarray:
        return self.label == 0


def speed_steps(rpm: np.ndarray) -> np.ndarray:
    """Number the distinct speeds at which a bench was run, from 0. Unknown ones are all 0."""
    ranked = np.sort(rpm)
    return np.searchsorted(ranked[1:][ranked[1:] > ranked[:-1] * _SPEED_GAP], rpm, side="right")


def _deal(label: np.ndarray, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fold for each recording, such that no fold holds all of a class."""
    fold_of_group = np.full(group.max() + 1, NEVER_HELD_OUT)
    dealt = 0
    classes = np.argsort(np.bincount(label), kind="stable")  # the rare ones must spread best
    for each in classes:
        groups = np.unique(group[label == each])
        free = rng.permutation(groups[fold_of_group[groups] == NEVER_HELD_OUT])
        fold_of_group[free] = (dealt + np.arange(len(free))) % FOLDS
        dealt += len(free)
    fold = fold_of_group[group]
    for each in classes:
        rows = np.flatnonzero(label == each)
        if len(set(fold[rows])) == 1:  # one unit: its recordings are all there is to hold out
            fold[rows] = np.arange(len(rows)) % FOLDS if len(rows) > 1 else NEVER_HELD_OUT
    return fold
