"""What is already known about which entities are the same."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, complete_rows, ids
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.term_index import TermIndex

_DIFFERENT = terms.OWL + "differentFrom"
_MOST_CHAINED = 8


def pair_keys(pairs: Array) -> Array:
    """One number for each pair, whichever end comes first."""
    return pairs.min(axis=1).astype(np.int64) << 32 | pairs.max(axis=1)


def pairs_of(keys: Array) -> Array:
    return ids(np.column_stack([keys >> 32, keys & 0xFFFFFFFF]))


def without_identities(raw: RawGraph) -> RawGraph:
    """As ordinary links they would give away the answer for the very pairs that calibrate."""
    return replace(
        raw, rows=raw.rows[~np.isin(raw.rows[:, 1], [raw.number(terms.SAME_AS), raw.number(_DIFFERENT)])]
    )


@dataclass(frozen=True)
class Identities:
    """thing: by entity, a number that it shares with those that owl:sameAs links join it to.

    apart: the keys of pairs of things that are known to differ.
    accepted and rejected: the keys of the pairs of entities that have a review.
    different: those of the pairs that are rejected or stated to differ.
    """

    thing: Array
    apart: Array
    accepted: Array
    rejected: Array
    different: Array

    @staticmethod
    def of(raw: RawGraph, entities: TermIndex, reviews: dict[Any, bool]) -> Identities:
        """reviews: by triple, whether it was accepted."""
        judged: dict[bool, list[int]] = {True: [], False: []}
        for (subject, predicate, object), is_accepted in reviews.items():
            if predicate.value == terms.SAME_AS:
                judged[is_accepted] += (raw.number(terms.key_of(end)) for end in (subject, object))
        accepted, rejected = (complete_rows(ids(judged[it]).reshape(-1, 2)) for it in (True, False))
        same = np.vstack([raw.rows_of(terms.SAME_AS)[:, ::2], accepted])
        denied = raw.denied[raw.denied[:, 1] == raw.number(terms.SAME_AS)]
        apart = np.vstack([raw.rows_of(_DIFFERENT)[:, ::2], denied[:, ::2], rejected])
        joined = incidence(same[:, 0], same[:, 1], (len(raw.keys),) * 2)
        thing = sparse.csgraph.connected_components(joined, directed=False)[1]
        as_entity = entities.find_all(raw.keys)
        own = np.zeros(len(entities), np.int32)
        own[as_entity[as_entity != NOBODY]] = thing[as_entity != NOBODY]
        reviewed = (pair_keys(complete_rows(as_entity[pairs])) for pairs in (accepted, rejected, apart))
        return Identities(own, pair_keys(thing[apart]), *reviewed)

    def are_same(self, pairs: Array) -> Array:
        return self.thing[pairs[:, 0]] == self.thing[pairs[:, 1]]

    def are_apart(self, pairs: Array) -> Array:
        return np.isin(pair_keys(self.thing[pairs]), self.apart)

    def chains(self) -> Array:
        """Each entity with the next few that are known to be the same."""
        order = np.argsort(self.thing, kind="stable")
        pairs = np.vstack(
            [np.column_stack([order[:-step], order[step:]]) for step in range(1, _MOST_CHAINED)]
        )
        return ids(pairs[self.are_same(pairs)])
