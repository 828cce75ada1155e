"""What a study found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from sfd_core.evaluation.reports.chart import Chart, Series


@dataclass(frozen=True, eq=False)
class StudyResult:
    trials: pd.DataFrame
    """One row for each trial of each variant."""
    variant: list[str]
    """The columns that tell the variants apart. All others but `trial` are measures."""
    charts: dict[str, Chart]
    findings: Sequence[str] = ()

    @property
    def table(self) -> pd.DataFrame:
        """One row a variant: each measure's mean, and its standard deviation as `<measure>_sd`."""
        measures = self.trials.drop(columns="trial").groupby(self.variant, sort=False)
        table = measures.agg(["mean", "std"])
        table.columns = [name + ("_sd" if kind == "std" else "") for name, kind in table.columns]
        return table.dropna(axis=1, how="all").reset_index()


def mean_series(
    trials: pd.DataFrame, label: str, x: str, y: str, style: Literal["marked", "dots"] = "marked"
) -> list[Series]:
    """For each value of column `label`, the mean of `y` against `x`, with one SD either way."""
    series, groups = [], trials.groupby(label, sort=False)
    for number, (name, rows) in enumerate(groups):
        aside = 0.08 * (number - (len(groups) - 1) / 2)  # so that the error bars do not overlap
        mean, sd = rows.groupby(x)[y].mean(), rows.groupby(x)[y].std()
        series.append(Series(str(name), mean.index + aside, mean, style, mean - sd, mean + sd))
    return series
