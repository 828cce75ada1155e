"""What was understood of a data set's files, by kind of file."""

import json
from dataclasses import dataclass

import pandas as pd

from sfd_core.data.formats import extension

type Range = tuple[float, float]


@dataclass(frozen=True)
class Kind:
    """Readable recordings of one extension, with the same channels, units and sample rate."""

    extension: str
    files: int
    example: str
    channels: list[str]
    units: list[str]
    sample_rate: float
    seconds: Range
    rpm: Range | None

    def __str__(self) -> str:
        channels = ", ".join(
            f"{name or f'channel {number}'} [{unit or 'no unit'}]"
            for number, (name, unit) in enumerate(zip(self.channels, self.units, strict=True), 1)
        )
        return (
            f"{self.files:,} {self.extension or 'plain'} file{'s' * (self.files > 1)} like "
            f"{self.example}: {channels}; {self.sample_rate:,.6g} Hz; {_span(self.seconds, 3)} s; "
            + (f"{_span(self.rpm, 6)} rpm" if self.rpm else "no speed")
        )


def kinds_of_file(recordings: pd.DataFrame) -> list[Kind]:
    """The kinds in a survey, the commonest first."""
    readable = recordings[recordings["n_channels"] > 0]
    keys = [readable["file"].map(extension), "channel_names", "channel_units", "sample_rate"]
    kinds = [
        Kind(
            suffix,
            len(rows),
            rows["file"].iloc[0],
            json.loads(names),
            json.loads(units),
            float(rate),
            _range(rows["n_samples"] / rate),
            _range(rows["rpm"]) if rows["rpm"].notna().any() else None,
        )
        for (suffix, names, units, rate), rows in readable.groupby(keys)
    ]
    return sorted(kinds, key=lambda kind: -kind.files)


def _range(values: pd.Series) -> Range:
    return float(values.min()), float(values.max())


def _span(ends: Range, digits: int) -> str:
    return " to ".join(dict.fromkeys(f"{float(f'{end:.{digits}g}'):,g}" for end in ends))
