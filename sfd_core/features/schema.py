"""What each feature is, and the features of a recording."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np

Indicator = Literal[
    "crest",
    "strikes",
    "residual entropy",
    "modulation",
    "mesh fundamental",
    "mesh overtones",
    "tooth scatter",
    "line",
    "overtones",
    "impacts",
]
"""The kinds of feature that kinematics ties to one part, and that damage to it can only raise."""
INDICATORS: tuple[Indicator, ...] = get_args(Indicator)
Kind = Literal[
    Indicator,
    "entropy",
    "spectrum",
    "noise floor",
    "noise level",
    "order spectrum",
    "envelope level",
    "envelope spectrum",
    "kurtosis",
    "repetition",
    "modulated repetition",
    "overall",
    "mesh ambiguity",
    "mesh harmonics",
    "residual",
    "sidebands",
    "other",
]
REPETITIONS: tuple[Kind, ...] = ("repetition", "modulated repetition")
SpeedSource = Literal["unknown", "tachometer", "gear mesh", "stated", "training", "shaft harmonics"]
SPEED_SOURCES: tuple[SpeedSource, ...] = get_args(SpeedSource)
"""Stored feature tables know a source by its place here, so add a new one last."""
WINDOW_FACTS = 4
"""How many numbers `Features` has about a window: its rpm, source, start and sweep."""


@dataclass(frozen=True)
class Feature:
    """One column of a feature table. `title` and `point` are for people; code goes by the rest."""

    family: str
    kind: Kind
    title: str
    point: str
    channel: int | None
    """Among the vibration channels, counted from 0; None if it is drawn from all of them."""
    part: str
    """The part of the drivetrain that it watches, or ""."""
    is_power: bool
    position: float = math.nan
    """Its frequency or order, if it is a point of a spectrum."""

    @property
    def name(self) -> str:
        channel = "all channels" if self.channel is None else f"channel {self.channel + 1}"
        return f"{channel}: {self.title}: {self.point}"


class Schema(tuple[Feature, ...]):
    """The features in column order."""

    def columns(self, *kinds: Kind) -> np.ndarray:
        return np.sort(np.concatenate([self.by_channel(kind) for kind in kinds]))

    def is_kind(self, *kinds: Kind) -> np.ndarray:
        return np.bincount(self.columns(*kinds), minlength=len(self)) > 0

    def by_channel(self, kind: Kind) -> np.ndarray:
        """The columns of one kind: all of the first channel, then all of the second, and so on."""
        return self._by_kind[kind]

    def indicators(self, part: str, *kinds: Kind) -> np.ndarray:
        """The columns of a part's indicators, or of those of these kinds."""
        columns = self.columns(*(kinds or INDICATORS))
        return columns[self.part[columns] == part]

    @cached_property
    def is_power(self) -> np.ndarray:
        return np.array([feature.is_power for feature in self], bool)

    @cached_property
    def channel(self) -> np.ndarray:
        """Each feature's channel; 0 for those of all channels, which are never powers."""
        return np.array([feature.channel or 0 for feature in self])

    @cached_property
    def _by_kind(self) -> dict[Kind, np.ndarray]:
        columns = np.argsort(self.channel, kind="stable")
        kinds = np.array([feature.kind for feature in self])[columns]
        return {kind: columns[kinds == kind] for kind in get_args(Kind)}

    @cached_property
    def position(self) -> np.ndarray:
        return np.array([feature.position for feature in self])

    @cached_property
    def part(self) -> np.ndarray:
        return np.array([feature.part for feature in self])


@dataclass(frozen=True, eq=False)
class Features:
    """One row a window: its feature values, and when and at what speed it was recorded."""

    values: np.ndarray
    """(windows, features)"""
    rpm: np.ndarray
    """Of the input shaft; NaN where it is unknown."""
    source: np.ndarray
    """Where each speed came from, as a place in `SPEED_SOURCES`."""
    start: np.ndarray
    """In seconds from the start of the recording."""
    sweep: np.ndarray
    """The logarithm of the highest speed in the window over the lowest."""
    levels: np.ndarray
    """(windows, channels × 4): the `recorded_levels` of the recording that it was cut from."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(array[rows] for array in self._arrays()))

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._arrays() for part in parts), strict=True)))

    @cached_property
    def typical_rpm(self) -> float:
        return float(np.median(self.rpm))

    @property
    def speed_source(self) -> SpeedSource:
        return SPEED_SOURCES[np.bincount(self.source).argmax()]

    def pack(self) -> np.ndarray:
        """Everything as one flat array, for the cache and for Parquet."""
        return np.column_stack(self._arrays()).astype("<f4").ravel()

    @classmethod
    def unpack(cls, rows: np.ndarray, n_features: int) -> Self:
        """From what `pack` gave, with one row a window."""
        values, about, levels = np.hsplit(rows, [n_features, n_features + WINDOW_FACTS])
        rpm, source, start, sweep = about.T
        return cls(values, rpm, source.astype(np.uint8), start, sweep, levels)

    def _arrays(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]
