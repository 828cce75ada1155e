"""What the operator is told about the unit on the stand.

It is not read from the record, which knows nothing of a post that failed, and also takes verdicts
that were given elsewhere.
"""

import time
from dataclasses import dataclass
from typing import NamedTuple

from sfd_pipeline.store.entry import Entry

RELEASE_SECONDS = 60
"""How long a release stays up. After that, the unit on the stand may well be another."""
_GRAVITY = {"pass": 0, "invalid": 1, "unknown": 2, "faults": 2}


class Recorded(NamedTuple):
    number: int
    entry: Entry

    @property
    def verdict(self) -> str:
        return self.entry.verdict


@dataclass(frozen=True)
class Refused:
    """A post that got no verdict. The operator must do what an invalid measurement calls for."""

    unit: str
    cause: str
    verdict = "invalid"


class Stand:
    """Posts that overlap, or that are announced to follow each other, are shown as one: the worst.

    Only the service's event loop may use it.
    """

    def __init__(self) -> None:
        self._worst: Recorded | Refused | None = None
        self._under_way, self._more_follow = 0, False
        self._ended = time.monotonic(), time.time()

    def begin(self) -> None:
        if not self.waiting:
            self._worst = None
        self._under_way += 1

    def end(self, outcome: Recorded | Refused, more_follow: bool = False) -> None:
        self._under_way -= 1
        self._more_follow, self._ended = more_follow, (time.monotonic(), time.time())
        if not self._worst or _GRAVITY[outcome.verdict] >= _GRAVITY[self._worst.verdict]:
            self._worst = outcome

    @property
    def waiting(self) -> bool:
        return self._under_way > 0 or (self._more_follow and self._is_fresh)

    @property
    def shown(self) -> Recorded | Refused | None:
        """Bad news stays until the next unit. A release must be whole, and fresh."""
        if self._worst and self._worst.verdict == "pass" and (self.waiting or not self._is_fresh):
            return None
        return self._worst

    @property
    def _is_fresh(self) -> bool:
        # One clock stops while the PC sleeps, and the other can be set back.
        steady, wall = self._ended
        return max(time.monotonic() - steady, abs(time.time() - wall)) < RELEASE_SECONDS
