"""Comparing entities in rounds, since the neighbours of duplicates are often duplicates themselves."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, distinct, union
from kbsparql.features.alignment import aligned
from kbsparql.features.candidate_pairs import sharing
from kbsparql.features.comparison import Comparison, Fields
from kbsparql.graph.descriptions import places_in_runs
from kbsparql.graph.identities import Identities, pair_keys, pairs_of
from kbsparql.parallel import Workers

_ROUNDS = 3
_UNLIKE, _ALIKE = 0.25, 0.65  # the similarities at which a neighbour starts and ends to stand for another
_LIKELY = 0.5  # of such a strength
_HOPELESS = 0.05
_MOST_STAND_INS = 20
_RIVALS = 3


class Rivals(NamedTuple):
    """By entity: the overlap with its best match, and the mean of those with the next few."""

    best: Array
    next: Array

    @staticmethod
    def of(pairs: Array, overlap: Array, entity_count: int) -> Rivals:
        ends, values, place = _ranked(pairs, overlap)
        best = np.bincount(ends[:, 0], values * (place == 0), entity_count)
        following = np.bincount(ends[:, 0], values * ((place > 0) & (place <= _RIVALS)), entity_count)
        return Rivals(best, following / _RIVALS)

    def lead(self, pairs: Array, overlap: Array) -> Array:
        """1 if neither entity has a better match."""
        return np.minimum(1, overlap / np.maximum(self.best[pairs].mean(axis=1), _HOPELESS))

    def crowd(self, pairs: Array) -> Array:
        """1 if both have several matches that are as good as their best."""
        return self.next[pairs].sum(axis=1) / np.maximum(self.best[pairs].sum(axis=1), _HOPELESS)

    def similarity(self, pairs: Array, overlap: Array, wariness: float) -> Array:
        return np.sqrt(overlap * self.lead(pairs, overlap)) * (1 - wariness * self.crowd(pairs))


class Likeness:
    """pairs: int32 (n, 2), the candidates. alike: that of `matching.agree`, after the last round.

    wariness: what it takes off a similarity that many are as alike. Mostly they are of one kind, such as
    the villages of a county, and only sometimes are they many copies of one thing.
    """

    def __init__(self, comparison: Comparison, known: Identities, wariness: float, workers: Workers) -> None:
        described = comparison.described
        self.comparison, self._wariness, self._workers = comparison, wariness, workers
        self._count = count = described.entity_count
        neighbours, literals = described.values[:, :count], described.values[:, count:]
        spelt = sparse.hstack([literals, (literals @ described.grams).sign()], format="csr")
        self.pairs = pairs_of(distinct(sharing(spelt, workers)))
        self.alike = _stand_ins(self.pairs[:0], np.zeros(0), count)
        for round in range(_ROUNDS + 1):
            marks = (neighbours @ self.alike.multiply(self.alike >= _LIKELY)).minimum(1)
            found = sharing(sparse.hstack([spelt, marks], format="csr"), workers)
            self.pairs = pairs_of(union(pair_keys(self.pairs), found))
            overlap = self.overlap(self.pairs, is_first=not round)
            self.pairs, overlap = self.pairs[overlap > _HOPELESS], overlap[overlap > _HOPELESS]
            self.rivals = Rivals.of(self.pairs, overlap, count)
            self.similarities = self.similarity(self.pairs, overlap)
            if round < _ROUNDS:
                # Any sooner, a known pair would vouch for itself through its neighbours.
                self._spread(known if round == _ROUNDS - 1 else None)

    def overlap(self, pairs: Array, is_first: bool = False) -> Array:
        summary = functools.partial(Fields.overlap, wariness=self._wariness, links_are_unknown=is_first)
        return np.concatenate(self.comparison.map(summary, pairs, self.alike, self._workers, is_first))

    def similarity(self, pairs: Array, overlap: Array) -> Array:
        """From 0 to 1. It ranks pairs, and is no probability."""
        return self.rivals.similarity(pairs, overlap, self._wariness)

    def company(self, pairs: Array) -> Array:
        """How many others each of the two stands for, at least 1."""
        return np.maximum(self.alike.sum(axis=1) - 1, 1)[pairs].mean(axis=1)

    def shared_stand_ins(self, pairs: Array) -> Array:
        """From 0 to 1. Copies of one thing are alike to the same others, even if not to each other."""
        shared = self.alike[pairs[:, 0]].multiply(self.alike[pairs[:, 1]]).sum(axis=1)
        return shared / np.sqrt(self.alike.power(2).sum(axis=1)[pairs].prod(axis=1))

    def _spread(self, known: Identities | None) -> None:
        pairs, strength = self.pairs, np.clip((self.similarities - _UNLIKE) / (_ALIKE - _UNLIKE), 0, 1)
        self.comparison = aligned(self.comparison, pairs[strength > _LIKELY], self.alike, self._workers)
        if known:
            # Only links that nothing else suggests. Otherwise a well-linked part of the graph would teach
            # that duplicates have perfectly matching neighbours, and the other parts would seem to have none.
            same = known.chains()
            same = same[self.rivals.best[same].max(axis=1) < 2 * _HOPELESS]
            is_open = ~np.isin(pair_keys(pairs), pair_keys(same))
            pairs, strength = np.vstack([pairs[is_open], same]), np.append(strength[is_open], [1] * len(same))
        self.alike = _stand_ins(pairs[strength > _HOPELESS], strength[strength > _HOPELESS], self._count)


def _ranked(pairs: Array, values: Array) -> tuple[Array, Array, Array]:
    """The pairs both ways and their values, with the place of each among those of its first entity."""
    ends, values = np.vstack([pairs, pairs[:, ::-1]]), np.tile(values, 2)
    order = np.argsort(ends[:, 0] - values.astype(np.float64) / 2, kind="stable")  # values are at most 1
    return ends[order], values[order], places_in_runs(ends[order, 0])


def _stand_ins(pairs: Array, strength: Array, entity_count: int) -> sparse.csr_array:
    ends, values, place = _ranked(pairs, strength)
    kept = place < _MOST_STAND_INS
    found = sparse.csr_array((values[kept], tuple(ends[kept].T)), (entity_count,) * 2, np.float32)
    return found + sparse.eye_array(entity_count, dtype=np.float32, format="csr")
