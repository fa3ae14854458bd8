"""The second stage: weighing the families against each other, on held-out edges."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kbsparql.core import linear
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
    return linear.weigh_rows(features, weights.astype(np.float64))


@dataclass(frozen=True)
class _Contests:
    """Examples as dense rows, each starting with its true answer."""

    features: Array
    lengths: Array
    bias: Array

    def refine(
        self, weights: Array, penalty: vcrf.Penalty, rate: float, random: np.random.Generator
    ) -> Array:
        """weights plus a correction that is fitted, and penalised, by the Voted CRF objective."""
        if not len(self.lengths):
            return weights
        first_row = offsets_of(self.lengths)
        _, family, sizes = np.unique(list(COLUMNS.values()), return_inverse=True, return_counts=True)
        l1 = penalty.per_feature(family, np.log1p(sizes), sparse.csr_array(self.features[first_row[:-1]]))
        examples = vcrf.dense_examples(
            self.features, first_row, self.bias + self.features @ weights.astype(np.float32)
        )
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
    return _Contests(ballot.features[order[keep]], lengths, np.log(_WEAK_RIVAL_STRIDE) * weak[keep])


def fit(
    ballots: Mapping[int, Ballot], relation_count: int, has_latent: bool, seed: int, workers: Workers
) -> Array:
    """The vote's weights (relations, COLUMNS): shared ones, plus each relation's own correction."""
    # What the vote falls back on when there is little to learn from.
    shared = np.eye(len(COLUMNS))[COLUMN["mixture" if has_latent else "graph score"]]
    contests = dict(
        zip(
            ballots,
            workers.map(lambda ballot: _contests(ballot, shared), list(ballots.values())),
            strict=True,
        )
    )
    if contests:
        pooled = _Contests(
            *map(np.concatenate, zip(*(vars(part).values() for part in contests.values()), strict=True))
        )
        shared = workers.run(
            lambda: pooled.refine(shared, _SHARED, _SHARED_RATE, random_stream(seed, "vote"))
        )
    weights = np.tile(shared, (relation_count, 1))

    def refine(relation: int) -> None:
        weights[relation] = contests[relation].refine(
            shared, _OWN, _OWN_RATE, random_stream(seed, "vote", relation)
        )

    workers.map(refine, list(contests), "Weighing the families")
    return weights.astype(np.float32)
