"""Held-out queries as examples for the vote."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array, offsets_of
from kbsparql.model.ballot import Ballot
from kbsparql.once import built_once

_STRONG_RIVALS = 20
_WEAK_RIVAL_STRIDE = 8


def contest_rows(ballot: Ballot, scores: Array) -> tuple[Array, Array]:
    """Each answer that made its shortlist, then its rivals, the weak ones thinned out.

    Returns these rows, and the log of how many each stands for.
    """
    owners, entities = ballot.rows.owners(), ballot.rows.entities
    is_answer = entities == entities[~ballot.listed][owners]
    strength = np.where(is_answer, np.where(ballot.listed, -np.inf, np.inf), scores)
    order = np.lexsort((-strength, owners))
    place = np.arange(len(order)) - ballot.rows.offsets[owners]
    weak, found = place > _STRONG_RIVALS, np.bincount(owners, is_answer) > 1
    keep = found[owners] & (strength[order] > -np.inf) & (~weak | (place % _WEAK_RIVAL_STRIDE == 0))
    return order[keep], np.log(_WEAK_RIVAL_STRIDE) * weak[keep]


@dataclass(frozen=True)
class Contests:
    """Rows of features and a bias. A contest has a length and a relation, and starts with its answer."""

    features: Array
    bias: Array
    lengths: Array
    relations: Array

    @staticmethod
    def of(ballot: Ballot, scores: Array, relation: int) -> Contests:
        rows, bias = contest_rows(ballot, scores)
        lengths = np.unique(ballot.rows.owners()[rows], return_counts=True)[1]
        return Contests(ballot.features[rows], bias, lengths, np.full(len(lengths), relation))

    @staticmethod
    def joined(parts: Sequence[Contests]) -> Contests:
        columns = ((part.features, part.bias, part.lengths, part.relations) for part in parts)
        return Contests(*map(np.concatenate, zip(*columns, strict=True)))

    @built_once
    def first_row(self) -> Array:
        return offsets_of(self.lengths)

    def lost(self, weights: Array) -> int:
        """In how many contests a rival beats the answer, under these weights."""
        scores, first = self.features @ weights, self.first_row[:-1]
        return int(np.count_nonzero(np.maximum.reduceat(scores, first) > scores[first])) if len(first) else 0
