"""The fault sets that can be named, and how likely each is given both kinds of model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp

from sfd_core.models.sbelm.coupling import couple
from sfd_core.storage.codec import stored

MAX_SETS = 5000  # every combination of 12 faults, or any three of 31
# A fault that was never recorded alone is known only with its companions, so a new combination
# that holds one needs far stronger evidence.
_NEVER_ALONE_PENALTY = 8.0  # in log-odds
# At most this share of real held-out rows may give the unrecorded sets more than these log-odds.
_MISTAKEN, _MISTAKEN_LOG_ODDS = 0.02, -1.0
_ROWS_AT_ONCE = 512


@stored("combinations")
@dataclass(frozen=True, eq=False)
class Combinations:
    """The `seen` recorded label sets, healthy first, and then their unions: (sets, faults)."""

    members: np.ndarray
    seen: int
    prior_penalty: float = 0.0
    """The log-odds that are taken off every set that was never recorded."""

    @classmethod
    def of(cls, recorded: np.ndarray) -> Self:
        """Unions of two recorded sets, then of three, for as long as a whole round fits."""
        members = newest = recorded
        while len(newest) and len(newest) * len(recorded) < 40 * MAX_SETS:
            unions = (newest[:, None] | recorded).reshape(-1, recorded.shape[1])
            both = np.vstack([members, unions])
            first = np.sort(np.unique(np.packbits(both, axis=1), axis=0, return_index=True)[1])
            if len(first) > MAX_SETS:
                break
            members, newest = both[first], both[first[len(members) :]]
        return cls(members, len(recorded))

    def penalised(self, presence_logits: np.ndarray) -> Self:
        """With the least prior penalty under which these held-out rows seldom get a new set.

        Models that cannot tell two faults apart would otherwise hedge by naming both.
        """
        if len(self.members) == self.seen:
            return self
        log_posterior = self._log_posterior(presence_logits[:: -(-len(presence_logits) // 2000)])
        recorded, new = np.split(log_posterior, [self.seen], axis=1)
        log_odds = logsumexp(new, axis=1) - logsumexp(recorded, axis=1)
        excess = np.quantile(log_odds, 1 - _MISTAKEN, method="higher") - _MISTAKEN_LOG_ODDS
        return replace(self, prior_penalty=max(float(excess), 0.0))

    def probabilities(
        self, pair_logits: np.ndarray | None, presence_logits: np.ndarray | None
    ) -> np.ndarray:
        """The probability of "normal" and of each fault, (rows, 1 + faults).

        The models of presence decide how likely a recorded set is at all, and how likely each
        other set is. Among the recorded sets the pairwise models decide, as they do that better.
        """
        labels = self._labels
        if presence_logits is None:
            return couple(np.asarray(pair_logits)) @ labels[: self.seen]
        parts = []
        for start in range(0, len(presence_logits), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            log_posterior = self._log_posterior(presence_logits[rows])
            posterior = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
            if pair_logits is not None:
                recorded = posterior[:, : self.seen]
                recorded[:] = recorded.sum(axis=1, keepdims=True) * couple(pair_logits[rows])
            parts.append(posterior @ labels / posterior.sum(axis=1, keepdims=True))
        return np.vstack(parts).clip(0, 1)

    def _log_posterior(self, presence_logits: np.ndarray) -> np.ndarray:
        return presence_logits @ self._labels[:, 1:].T - self._penalties

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.column_stack([~self.members.any(axis=1), self.members]).astype(float)

    @cached_property
    def _penalties(self) -> np.ndarray:
        recorded, new = np.split(self.members, [self.seen])
        alone = recorded[recorded.sum(axis=1) == 1].any(axis=0)
        penalties = self.prior_penalty + _NEVER_ALONE_PENALTY * (new & ~alone).any(axis=1)
        return np.r_[np.zeros(self.seen), penalties]
