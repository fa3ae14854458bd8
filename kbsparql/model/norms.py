"""How suspicious true links are, which turns a link's signs into a p-value."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.model.suspicion import Suspicion

LEAST_EXAMPLES = 10

_GROSS_DISCOUNT = 3.0  # gross mistakes stand out anyway, so the others get most of the false alarms
_BORROWED = 200
_TAIL_SHARE = 0.03
_LEAST_IN_THE_TAIL = 20


class Judgement(NamedTuple):
    """Per link. rarity: the chance that a true link of any predicate is as far out."""

    p_value: Array
    rarity: Array


def _at_least(ordered: Array, values: Array) -> Array:
    return len(ordered) - np.searchsorted(ordered, values)


def _combined(scores: Array) -> Array:
    return np.logaddexp(scores[:, 0], scores[:, 1] - _GROSS_DISCOUNT)


@dataclass(frozen=True)
class Norms:
    """suspicions: that a link has the wrong one of its predicate's usual ends, and that it is grossly wrong.

    examples: per predicate, the links that training had. predicates, scores: of the held-out links, with
    each suspicion from a part that was fitted without the link.
    """

    suspicions: tuple[Suspicion, Suspicion]
    examples: Array
    predicates: Array
    scores: Array

    def judge(self, predicate: int, signs: Array) -> Judgement:
        scores = np.column_stack([suspicion.of(signs) for suspicion in self.suspicions])
        rarity = self._rarity(scores)
        # A share's rank among those of the held-out links keeps its promise, whatever it has borrowed.
        as_low = np.searchsorted(self._usual_shares, self._shares(predicate, _combined(scores)), "right")
        p_value = (as_low + 1) / (len(self.scores) + 1)
        return Judgement(np.where(as_low, p_value, np.minimum(p_value, rarity)), rarity)

    @cached_property
    def _all(self) -> Array:
        return np.sort(_combined(self.scores))

    @cached_property
    def _own(self) -> dict[int, Array]:
        scores = _combined(self.scores)
        return {p: np.sort(scores[self.predicates == p]) for p in np.unique(self.predicates).tolist()}

    def _shares(self, predicate: int, scores: Array, is_held_out: bool = False) -> Array:
        """Of the predicate's links that are as suspicious. One with few links borrows from the others."""
        own = self._own.get(predicate, self._all[:0])
        borrowed = _BORROWED * (_at_least(self._all, scores) - is_held_out) / len(self._all)
        return (_at_least(own, scores) - is_held_out + borrowed) / (len(own) - is_held_out + _BORROWED)

    @cached_property
    def _usual_shares(self) -> Array:
        return np.sort(np.concatenate([self._shares(p, own, True) for p, own in self._own.items()]))

    @cached_property
    def _tails(self) -> tuple[Array, Array, float]:
        """Where each suspicion's tail starts, its scale, and its share of the links.

        It is taken as exponential. The median sets the scale, so that mistakes in the graph hardly do.
        Log-odds that are right fall off at least as fast as with a scale of 1.
        """
        tail = np.sort(self.scores, axis=0)[-max(int(_TAIL_SHARE * len(self.scores)), _LEAST_IN_THE_TAIL) :]
        return (
            tail[0],
            np.maximum((np.median(tail, axis=0) - tail[0]) / np.log(2), 1),
            len(tail) / len(self.scores),
        )

    def _rarity(self, scores: Array) -> Array:
        start, scale, share = self._tails
        beyond = ((scores - start) / scale).max(axis=1)
        return np.where(beyond > 0, np.minimum(len(start) * share * np.exp(-np.abs(beyond)), 1), 1)
