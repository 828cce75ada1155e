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


class Batch(NamedTuple):
    """Files that are posted in turn, and belong together."""

    name: str
    size: int


class Stand:
    """Posts that overlap, or that are of one batch, are shown as one: the worst, then the latest.

    Only the service's event loop may use it.
    """

    def __init__(self) -> None:
        self._worst: Recorded | Refused | None = None
        self._worst_turn, self._turns, self._under_way = 0, 0, 0
        self._missing: dict[Batch, int] = {}
        self._ended = time.monotonic(), time.time()

    def begin(self, batch: Batch | None = None) -> int:
        """A post begins. Returns its turn, for `end`."""
        if not (self._under_way or batch in self._missing):
            self._worst, self._missing = None, {}
        if batch:
            self._missing[batch] = self._missing.get(batch, batch.size) - 1
        self._under_way += 1
        self._turns += 1
        return self._turns

    def end(self, turn: int, outcome: Recorded | Refused) -> None:
        self._under_way -= 1
        self._ended = time.monotonic(), time.time()
        self._consider(turn, outcome)

    def interrupt(self, cause: str) -> None:
        """A call was turned away unread. It may be the stand's or a stranger's, so a hold stays."""
        self._consider(self._turns, Refused("", cause))

    @property
    def waiting(self) -> bool:
        return self._under_way > 0 or (any(self._missing.values()) and self._is_fresh)

    @property
    def shown(self) -> Recorded | Refused | None:
        """Bad news stays until the next unit. A release must be whole, and fresh."""
        if self._worst and self._worst.verdict == "pass" and (self.waiting or not self._is_fresh):
            return None
        return self._worst

    def _consider(self, turn: int, outcome: Recorded | Refused) -> None:
        worst = self._worst and (_GRAVITY[self._worst.verdict], self._worst_turn)
        if not worst or (_GRAVITY[outcome.verdict], turn) >= worst:
            self._worst, self._worst_turn = outcome, turn

    @property
    def _is_fresh(self) -> bool:
        # One clock stops while the PC sleeps, and the other can be set back.
        steady, wall = self._ended
        return max(time.monotonic() - steady, abs(time.time() - wall)) < RELEASE_SECONDS
