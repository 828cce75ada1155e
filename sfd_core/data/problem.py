"""Something wrong with a data set."""

from dataclasses import dataclass
from typing import Literal

from sfd_core.data.decoding import printable


@dataclass(frozen=True)
class Problem:
    """Training must not go on after an error, and a note calls for nothing to be mended.

    `file` is "" for the data set as a whole.
    """

    severity: Literal["error", "warning", "note"]
    file: str
    message: str
    fix: str

    def __str__(self) -> str:
        return printable(f"{self.file + ': ' if self.file else ''}{self.message}. {self.fix}")
