"""One channel's spectrum in one window, from which plots and their marks are cut."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sfd_core.evidence.analyser import Analyser, Lines
from sfd_core.evidence.case import Case
from sfd_core.evidence.plot import Mark, Plot


@dataclass(frozen=True, eq=False)
class SpectrumView:
    """Its axis is in orders, unless the speed is unknown or it is asked for `in_hertz`."""

    case: Case
    at: int
    channel: int
    in_hertz: bool = False

    @cached_property
    def analyser(self) -> Analyser:
        analyser = self.case.analyser(self.at)
        return analyser.in_hertz() if self.in_hertz else analyser

    @property
    def lines(self) -> Lines:
        return self.analyser.spectrum(self.channel)

    def plot(self, low: float, high: float) -> Plot:
        """The stretch between two places, still without a caption or marks."""
        view, source = self.analyser, self.case.source(self.at, self.channel)
        x, y = self.lines.between(low, min(high, view.top))
        title = f"{'order ' if view.window.angle else ''}spectrum, {source}"
        return Plot(title, "", view.axis, f"RMS {self.case.unit(self.channel)}", x, y, log_y=True)

    def line(self, label: str, centre: float, reach: float = 0) -> Mark:
        """On the highest line within `reach`."""
        return self._mark(label, *self.lines.peak(centre, reach), "at")

    def band(self, label: str, centre: float, reach: float = 0) -> Mark:
        """At the RMS of everything within `reach`, or of the one line that is there."""
        rms = self.lines.rms(centre, reach)
        return self._mark(label, centre, rms, "around" if reach else "at")

    def with_healthy(self, mark: Mark, columns: np.ndarray, place: int = 0) -> Mark:
        """With the healthy range of the feature at this place among the channel's, if any."""
        own = columns[self.case.schema.channel[columns] == self.channel]
        if place >= len(own):
            return mark
        return replace(mark, healthy=self.case.healthy_rms(self.at, own[place]))

    def _mark(self, label: str, x: float, y: float, where: str) -> Mark:
        size = f"{y:.3g} {self.case.unit(self.channel)}".strip()
        return Mark(label, x, y, f"{size} RMS {where} {self.analyser.place(x)}")
