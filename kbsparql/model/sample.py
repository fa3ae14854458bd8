"""What the confidence is fitted on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array


class Census(NamedTuple):
    """Scored rows, each of which stands for a number of `stated` links or of `unstated` candidates.

    tried: the stated links that were looked at, including those that got no row.
    """

    score: Array
    stated: Array
    unstated: Array
    tried: float


@dataclass(frozen=True)
class Sample:
    """One predicate's candidates: held-out edges, and unstated pairs that each stand for `weight`.

    Rows of one `group` were drawn together, with the chance `group_chance`.
    """

    lead: Array
    other: Array
    is_held_out: Array
    weight: Array
    group: Array
    group_chance: Array
    held_out: int  # including those that no search would find
    held_out_share: float
    halves: tuple[int, int] = (0, 0)  # see `Restatements.halves`

    def census(self, log_odds: Array, among: Array | None = None) -> Census:
        """From each row's log-odds of being held out, so that the scores of predicates can be compared."""
        share, held = self.held_out_share, self.is_held_out
        rows = slice(None) if among is None else among
        tried = self.held_out * held[rows].sum() / max(held.sum(), 1)
        return Census(log_odds[rows] - np.log(share), held[rows] / share, (self.weight * ~held)[rows], tried)
