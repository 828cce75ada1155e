"""How far each label leans on its part, and how far on the broad features."""

from dataclasses import replace

import numpy as np
from scipy.special import log_expit

from sfd_core.models.examples import Examples
from sfd_core.models.hybrid import SURE, Head, Signs, head_log_odds
from sfd_core.models.inspection import Inspector

ENOUGH_UNITS = 5  # of a label, for held-out units to show that its broad features carry over
_BROAD_SHARES = 0, 0.25, 0.5, 0.75, 1
_BROAD_COST = 3.0  # in the log-loss of all units: about one unit that is surely misjudged
_WORST_LOSS = 6.0  # that one unit can add, so that a wrong label does not decide
_SELDOM, _ALWAYS = 0.4, 0.95  # shares of a label's units in which its part shows


def fit_heads(
    heads: tuple[Head, ...],
    inspector: Inspector,
    signs: Signs,
    present: np.ndarray,
    examples: Examples,
) -> tuple[Head, ...]:
    """`signs` are those of held-out rows, and `present` is (rows, labels)."""
    found, weight = signs.inspection.log_odds > 0, examples.weight
    of_labels = {at for head in heads for at in head.detectors}

    def proven(head: Head) -> bool:
        return examples.named_units and head.units >= ENOUGH_UNITS

    def described(head: Head, rows: np.ndarray) -> Head:
        """By how often its own part shows."""
        if not head.units:
            return head
        shown = np.average(found[rows][:, head.detectors].any(axis=1), weights=weight[rows])
        if shown >= _SELDOM:
            # Another fault may hide this part's rise, so it then has no veto.
            own = [inspector.detectors[at] for at in head.detectors]
            maskers = [
                at
                for at in sorted(of_labels)
                if all(each.masked_by([inspector.detectors[at].part]) for each in own)
            ]
            if maskers and proven(head):
                return replace(head, maskers=tuple(maskers))
            return replace(head, veto=bool(shown >= _ALWAYS))
        # A bad ball also disturbs its cage, so the parts of its own component explain nothing.
        components = {inspector.detectors[at].part.rpartition(".")[0] for at in head.detectors}
        nearby = np.array(
            [d.part.rpartition(".")[0] in components for d in inspector.detectors], bool
        )
        seen_with_it = set(np.flatnonzero(found[rows].any(axis=0) | nearby).tolist()) - of_labels
        others = set(range(len(inspector.detectors))) - seen_with_it - set(head.detectors)
        return replace(head, explainers=tuple(sorted(others)), veto=not proven(head))

    heads = tuple(map(described, heads, present.T, strict=True))

    def weighted(at: int) -> Head:
        """With as little of the broad features as does well on held-out units."""
        head, sign = heads[at], 2.0 * present[:, at] - 1
        shares_part = any(set(head.detectors) & set(o.detectors) for o in heads if o is not head)
        if not head.units:
            return head
        if head.detectors and head.explainers is None and not (proven(head) or shares_part):
            # Nothing shows how the broad features carry over. If they had to find the label in
            # several combinations they know more than one assembly, and may tip the balance.
            in_several = sum(head.label in each for each in examples.label_sets) > 1
            return replace(head, broad_share=0.25 * in_several, broad_limit=SURE / 3)

        def loss(share: float) -> float:
            trial = (*heads[:at], replace(head, broad_share=share), *heads[at + 1 :])
            misjudged = -log_expit(sign * head_log_odds(at, trial, signs)).clip(-_WORST_LOSS)
            expected = 0 if head.explainers is None else 0.5
            return float(weight @ misjudged) + _BROAD_COST * abs(share - expected)

        return replace(head, broad_share=min(_BROAD_SHARES, key=loss))

    return tuple(map(weighted, range(len(heads))))
