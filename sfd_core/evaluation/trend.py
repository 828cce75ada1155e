"""Each unit's severity and findings over time, and the date on which its rise began."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

COLUMNS = (
    "unit",
    "time",
    "file",
    "verdict",
    "severity",
    "findings",
    "faults",
    "levels",
    "model_id",
)

_LATEST = 3  # recordings whose median is the present state, so that no single one decides it
_LEAST_RISE = 3.0  # dB, or twice the power; remounting a sensor can do less than that
_RISE_SPREADS = 3.0  # standard deviations of the healthy stretch, which a rise must exceed too
_LEAST_SPREAD = 0.5  # dB; a steadier healthy stretch does not make a smaller step a beginning
_FIRST_SHARE = 0.25  # of a history, which is the first guess at its healthy stretch
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Trend:
    """One unit's history.

    Attributes
    ----------
    unit : str
        "" for the recordings that name none.
    history : DataFrame
        Its rows that have a time, oldest first.
    undated : int
        How many of its rows have no time.
    """

    unit: str
    history: pd.DataFrame
    undated: int = 0

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The history without its invalid measurements."""
        return self.history[self.history["verdict"] != "invalid"]

    @cached_property
    def latest(self) -> dict[str, Any]:
        """The last row that could be judged; empty if there is none."""
        return self.judged.iloc[-1].to_dict() if len(self.judged) else {}

    @cached_property
    def rise_began(self) -> pd.Timestamp | None:
        """The time of the first recording of a rise that still lasts. None while it passes."""
        # More load raises the overall level too, so a rise alone does not mean damage.
        return self._above_since if (self.judged["verdict"].tail(_LATEST) != "pass").any() else None

    @cached_property
    def _above_since(self) -> pd.Timestamp | None:
        rated = self.judged.dropna(subset="severity")
        start = start_of_rise(rated["severity"].to_numpy())
        return None if start is None else rated["time"].iloc[start]

    @cached_property
    def parts(self) -> pd.DataFrame:
        """For each judged row, the severity of each part; NaN where it was not found damaged."""
        rows = [{f["part"]: f["severity"] for f in found} for found in self.judged["findings"]]
        return pd.DataFrame(rows, index=self.judged.index, dtype=float)

    @cached_property
    def levels(self) -> pd.DataFrame:
        """One row for each channel of each judged recording: its time and its `Levels`."""
        pairs = zip(self.judged["time"], self.judged["levels"], strict=True)
        return pd.DataFrame([{"time": time, **each} for time, own in pairs for each in own])

    @property
    def sentence(self) -> str:
        """What the history shows."""
        verdicts = self.judged["verdict"]
        if self.history.empty:
            return "It has no recording with a time."
        if verdicts.empty:
            return "It has no recording that could be judged."
        if self.rise_began is not None:
            return f"The rise began on {self.rise_began:%Y-%m-%d at %H:%M}."
        if self.judged["severity"].isna().all():
            return "Its model gives no severity. Train one with preset auto to see a trend."
        if self._above_since is not None:
            return f"It passes, though its severity has been up since {self._above_since:%Y-%m-%d}."
        if (verdicts == "pass").all():
            return "No rise: every recording that could be judged passes."
        if verdicts.iloc[-1] == "pass":
            return "No lasting rise: its last recording passes."
        if (verdicts != "pass").all():
            return "It has not passed since its first recording, so no beginning can be dated."
        if verdicts.iloc[-2] == "pass":
            return "Its last recording does not pass, but one alone is no trend. Measure it again."
        return "It does not pass, but its severity shows no clear rise."

    def summary(self) -> dict[str, Any]:
        """The present state and the whole history, ready for JSON."""
        history = self.history.assign(time=self.history["time"].map(pd.Timestamp.isoformat))
        history = history.drop(columns="unit").astype(object)
        severity = self.latest.get("severity", np.nan)
        return {
            "unit": self.unit,
            "recordings": len(history),
            "undated": self.undated,
            "verdict": self.latest.get("verdict"),
            "severity": None if pd.isna(severity) else float(severity),
            "findings": self.latest.get("findings", []),
            "faults": self.latest.get("faults", []),
            "rise_began": self.rise_began and self.rise_began.isoformat(),
            "sentence": self.sentence,
            "history": history.where(history.notna(), None).to_dict("records"),
        }


def trends(rows: pd.DataFrame | Iterable[Mapping[str, Any]]) -> list[Trend]:
    """Each unit's trend, the one with the highest present severity first.

    Parameters
    ----------
    rows : DataFrame or iterable of dict
        One row a recording, in any order, with the keys of `COLUMNS`. `time` is a datetime, ISO
        8601 text or None; one with a time zone is shown in UTC. `findings` and `levels` are lists
        as in a `Diagnosis`, or as in its JSON.

    Returns
    -------
    list of Trend

    Examples
    --------
    >>> rows = [
    ...     {"unit": "A", "time": f"2025-01-0{day}", "verdict": verdict, "severity": severity}
    ...     for day, (verdict, severity) in enumerate(5 * [("pass", 0)] + 3 * [("unknown", 9)], 1)
    ... ]
    >>> trends(rows)[0].sentence
    'The rise began on 2025-01-06 at 00:00.'
    """
    table = pd.DataFrame(rows).reindex(columns=COLUMNS).reset_index(drop=True)
    table = table.assign(
        unit=table["unit"].astype(object).fillna("").astype(str),
        time=pd.to_datetime(table["time"], utc=True, format="ISO8601").dt.tz_localize(None),
        severity=table["severity"].astype(float),
        **{name: table[name].map(_plain_list) for name in ("findings", "faults", "levels")},
    ).sort_values("time", kind="stable")
    dated = table["time"].notna()
    present = table["severity"].where(dated).groupby(table["unit"]).last()
    undated, places = (~dated).groupby(table["unit"]).sum(), table.groupby("unit").indices
    return [
        # Rows without a time were sorted to the end.
        Trend(unit, table.iloc[places[unit][: -undated[unit] or None]], int(undated[unit]))
        for unit in present.sort_values(ascending=False, kind="stable").index
    ]


def start_of_rise(severity: np.ndarray) -> int | None:
    """The place from which a series has stayed above its healthy stretch, if it ends well above.

    The healthy stretch is what comes before that place, so the two are found in turns.
    """
    if len(severity) <= _LATEST:
        return None
    medians = np.median(np.lib.stride_tricks.sliding_window_view(severity, _LATEST), axis=1)
    smooth = np.pad(medians, _LATEST // 2, mode="edge")
    start = int(_FIRST_SHARE * len(severity))
    for _ in range(_ROUNDS):
        healthy = severity[: max(start, _LATEST)]
        level = np.median(healthy)
        noise = max(median_abs_deviation(healthy, scale="normal"), _LEAST_SPREAD)
        if smooth[-1] < level + max(_LEAST_RISE, _RISE_SPREADS * noise):
            return None
        start = int(np.flatnonzero(smooth <= level + noise).max(initial=0)) + 1
    return start


def _plain_list(cell: Any) -> list[Any]:
    items = cell if isinstance(cell, list | tuple | np.ndarray) else ()
    return [asdict(x) if is_dataclass(x) and not isinstance(x, type) else x for x in items]
