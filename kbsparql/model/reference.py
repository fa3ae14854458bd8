"""The suspicions of links that are taken as true, among which another link finds its rank."""

from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array, distinct
from kbsparql.once import built_once

_GROSS_DISCOUNT = 4.0  # gross mistakes stand out anyway, so the others get most of the false alarms
_BORROWED = 300
_TAIL_SHARE = 0.03
_LEAST_IN_THE_TAIL = 20
_DOUBT_OF_THE_TAIL = 20


def _at_least(ordered: Array, values: Array) -> Array:
    return len(ordered) - np.searchsorted(ordered, values)


def _combined(scores: Array) -> Array:
    return np.logaddexp(scores[:, 0], scores[:, 1] - _GROSS_DISCOUNT)


@dataclass(frozen=True)
class Reference:
    """scores: float64 (links, 2), the two suspicions of `Norms`."""

    predicates: Array
    scores: Array

    def p_values(self, predicate: int, scores: Array) -> Array:
        """A share's rank among the links' own shares keeps its promise, whatever it has borrowed."""
        combined, own = _combined(scores), self._of(predicate)
        # A link of the reference is ranked among the others.
        is_own = np.searchsorted(own, combined) < np.searchsorted(own, combined, "right")
        as_low = np.searchsorted(self._own_shares, self._shares(predicate, combined, is_own), "right")
        ranked = (as_low + 1 - is_own) / (len(self.scores) + 1 - is_own)
        return np.minimum(ranked, _DOUBT_OF_THE_TAIL * self.rarity(scores))

    def rarity(self, scores: Array) -> Array:
        """The chance that a true link of any predicate is as far out, also beyond all of these."""
        start, scale, share = self._tails
        beyond = ((scores - start) / scale).max(axis=1)
        return np.where(beyond > 0, np.minimum(len(start) * share * np.exp(-np.abs(beyond)), 1), 1)

    @built_once
    def _all(self) -> Array:
        return np.sort(_combined(self.scores))

    @built_once
    def _by_predicate(self) -> dict[int, Array]:
        scores = _combined(self.scores)
        return {p: np.sort(scores[self.predicates == p]) for p in distinct(self.predicates).tolist()}

    def _of(self, predicate: int) -> Array:
        return self._by_predicate.get(predicate, self._all[:0])

    def _shares(self, predicate: int, scores: Array, are_own: Array | bool) -> Array:
        """Of the predicate's links that are as suspicious. One with few links borrows from the others."""
        own = self._of(predicate)
        borrowed = _BORROWED * (_at_least(self._all, scores) - are_own) / len(self._all)
        return (_at_least(own, scores) - are_own + borrowed) / (len(own) - are_own + _BORROWED)

    @built_once
    def _own_shares(self) -> Array:
        return np.sort(np.concatenate([self._shares(p, own, True) for p, own in self._by_predicate.items()]))

    @built_once
    def _tails(self) -> tuple[Array, Array, float]:
        """Where each suspicion's tail starts, its scale, and its share of the links.

        It is taken as exponential. The median sets the scale, so that mistakes in the graph hardly do.
        Log-odds that are right fall off at least as fast as with a scale of 1.
        """
        tail = np.sort(self.scores, axis=0)[-max(int(_TAIL_SHARE * len(self.scores)), _LEAST_IN_THE_TAIL) :]
        scale = np.maximum((np.median(tail, axis=0) - tail[0]) / np.log(2), 1)
        return tail[0], scale, len(tail) / len(self.scores)
