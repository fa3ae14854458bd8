"""The second stage: weighing the families against each other, on held-out edges."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kbsparql.core import shortlist
from kbsparql.core.arrays import Array, offsets_of
from kbsparql.features import vcrf
from kbsparql.model.ballot import COLUMN, COLUMNS, Ballot
from kbsparql.parallel import Workers, random_stream

_SHARED = vcrf.Penalty(voted=0.01, uniform=0.01)
_OWN = vcrf.Penalty(voted=0.1, uniform=0.1)
_SHARED_RATE = 0.1
_OWN_RATE = 0.05
_EPOCHS = 5
_STRONG_RIVALS = 20
_WEAK_RIVAL_STRIDE = 8


def scores(features: Array, weights: Array) -> Array:
    """features @ weights, with the same bits for a row whatever the batch."""
    return (features * weights.astype(np.float64)).sum(axis=1)


def _starting_weights(ballots: Mapping[int, Ballot]) -> Array:
    """What the vote falls back on when there is little to learn from."""
    has_latent = any(ballot.features[:, COLUMN["mixture"]].any() for ballot in ballots.values())
    return np.eye(len(COLUMNS))[COLUMN["mixture" if has_latent else "graph score"]]


@dataclass(frozen=True)
class _Contests:
    """Examples as dense rows, each starting with its true answer."""

    features: Array
    lengths: Array
    bias: Array
    query: Array  # the query of the ballot behind each example

    def where(self, keep: Array) -> "_Contests":
        rows = np.repeat(keep, self.lengths)
        return _Contests(self.features[rows], self.lengths[keep], self.bias[rows], self.query[keep])

    def refine(self, weights: Array, penalty: vcrf.Penalty, rate: float, random: np.random.Generator) -> Array:
        """weights plus a correction that is fitted, and penalised, by the Voted CRF objective."""
        if not len(self.lengths):
            return weights
        first_row = offsets_of(self.lengths)
        _, family, sizes = np.unique(list(COLUMNS.values()), return_inverse=True, return_counts=True)
        l1 = penalty.per_feature(family, np.log1p(sizes), sparse.csr_array(self.features[first_row[:-1]]))
        examples = vcrf.dense_examples(self.features, first_row, self.bias + self.features @ weights.astype(np.float32))
        return weights + vcrf.fit(examples, l1, np.full(len(l1), rate), _EPOCHS, random)


def _contests(ballot: Ballot, weights: Array) -> _Contests:
    """The queries whose answer made the shortlist, with their weaker rivals thinned out."""
    owners, true = ballot.rows.owners(), np.flatnonzero(~ballot.listed)
    is_answer = ballot.rows.entities == ballot.rows.entities[true][owners]
    found = np.bincount(owners, is_answer) > 1
    strength = np.where(is_answer, np.where(ballot.listed, -np.inf, np.inf), scores(ballot.features, weights))
    order = np.lexsort((-strength, owners))
    place = np.arange(len(order)) - ballot.rows.offsets[owners]
    weak = place > _STRONG_RIVALS
    keep = found[owners] & (strength[order] > -np.inf) & (~weak | (place % _WEAK_RIVAL_STRIDE == 0))
    lengths = np.bincount(owners[keep], minlength=len(found))[found]
    return _Contests(ballot.features[order[keep]], lengths, np.log(_WEAK_RIVAL_STRIDE) * weak[keep], np.flatnonzero(found))


def fit(ballots: Mapping[int, Ballot], relation_count: int, seed: int, workers: Workers) -> tuple[Array, dict[int, Array]]:
    """The vote's weights (relations, COLUMNS): shared ones, plus each relation's own correction.

    Also returns each held-out answer's standing under a vote that was fitted without it.
    """
    start, relations = _starting_weights(ballots), list(ballots)
    contests = dict(zip(relations, workers.map(lambda r: _contests(ballots[r], start), relations), strict=True))

    def fit_without(half: int) -> Array:
        random = random_stream(seed, "vote", half)
        weights = np.tile(start, (relation_count, 1))
        if contests:
            parts = {relation: part.where(part.query % 2 != half) for relation, part in contests.items()}
            pooled = _Contests(*map(np.concatenate, zip(*(vars(part).values() for part in parts.values()), strict=True)))
            weights[:] = pooled.refine(start, _SHARED, _SHARED_RATE, random)
            for relation, part in parts.items():
                weights[relation] = part.refine(weights[relation], _OWN, _OWN_RATE, random)
        return weights.astype(np.float32)

    final, without_even, without_odd = workers.map(fit_without, [2, 0, 1], "Weighing the families")

    def stand(relation: int) -> Array:
        ballot = ballots[relation]
        by_half = scores(ballot.features, without_odd[relation]), scores(ballot.features, without_even[relation])
        return shortlist.standings(ballot.rows, ballot.listed, np.where(ballot.rows.owners() % 2, *by_half))[~ballot.listed]

    return final, dict(zip(relations, workers.map(stand, relations), strict=True))
