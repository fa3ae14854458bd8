"""The second stage: weighing the families against each other, on held-out edges."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from kbsparql.core import linear
from kbsparql.core.arrays import Array
from kbsparql.features import vcrf
from kbsparql.graph.evidence import Evidence
from kbsparql.model import interplay_fit
from kbsparql.model.ballot import COLUMN, COLUMNS, FIRST_CLUE, Ballot, column_count
from kbsparql.model.contests import Contests
from kbsparql.model.interplay import Interplay
from kbsparql.model.vote import Vote
from kbsparql.parallel import Workers, random_stream

_SHARED = vcrf.Penalty(voted=0.01, uniform=0.01)
_OWN = vcrf.Penalty(voted=0.1, uniform=0.1)
_SHARED_RATE = 0.1
_OWN_RATE = 0.05
_CLUES = vcrf.Penalty(voted=0.05, uniform=0.05)
_CLUE_RATE = 0.2
_EPOCHS = 5
_LEAST_LOST = 10 * FIRST_CLUE  # only contests that the start loses say how to do better
# The strongest rivals are often missing links. Free weights would learn to distrust their evidence.
_IS_EVIDENCE = np.array(
    [
        family in ("paths", "both")
        or name in ("common neighbours", "latent score", "graph score")
        or COLUMN[name] >= FIRST_CLUE
        for name, family in COLUMNS.items()
    ]
)


def _refined(
    weights: Array,
    contests: Contests,
    penalty: vcrf.Penalty,
    rate: float,
    random: np.random.Generator,
    first: int = 0,
) -> Array:
    """weights plus a correction that is fitted, and penalised, by the Voted CRF objective.

    The weights before `first` stay as they are.
    """
    if not len(contests.lengths):
        return weights
    features, first_row = contests.features, contests.first_row
    _, family, sizes = np.unique(
        list(COLUMNS.values())[: len(weights)], return_inverse=True, return_counts=True
    )
    l1 = penalty.per_feature(family, np.log1p(sizes), sparse.csr_array(features[first_row[:-1]]))
    examples = vcrf.dense_examples(features, first_row, contests.bias + linear.weigh_rows(features, weights))
    l1[:first] = np.inf
    lowest = np.where(_IS_EVIDENCE[: len(weights)], -weights, -np.inf)
    return weights + vcrf.fit(examples, l1, np.full(len(l1), rate), _EPOCHS, random, lowest)


def fit_vote(
    ballots: Mapping[int, Ballot], graph: Evidence, has_latent: bool, seed: int, workers: Workers
) -> Vote:
    """Shared weights, each relation's own correction, and cross terms if they pay."""
    # What the vote falls back on when there is little to learn from.
    relation_count, columns = graph.relation_count, column_count(graph)
    start = np.eye(columns)[COLUMN["mixture" if has_latent else "graph score"]]
    weights = np.tile(start, (relation_count, 1))

    def contests_of(relation: int) -> Contests:
        return Contests.of(ballots[relation], linear.weigh_rows(ballots[relation].features, start), relation)

    contests = dict(zip(ballots, workers.map(contests_of, list(ballots)), strict=True))
    if sum(own.lost(start) for own in contests.values()) < _LEAST_LOST:
        # No family has weighed the clues, and they are few enough to be fitted on little.
        for relation, own in contests.items() if graph.has_marks else ():
            random = random_stream(seed, "clues", relation)
            weights[relation] = _refined(start, own, _CLUES, _CLUE_RATE, random, FIRST_CLUE)
        return Vote(weights.astype(np.float32), Interplay.none(columns, relation_count))
    pooled = Contests.joined(list(contests.values()))
    weights[:] = workers.run(
        lambda: _refined(start, pooled, _SHARED, _SHARED_RATE, random_stream(seed, "vote"))
    )

    def refine(relation: int) -> Array:
        own, random = contests[relation], random_stream(seed, "vote", relation)
        weights[relation] = _refined(weights[relation], own, _OWN, _OWN_RATE, random)
        return linear.weigh_rows(own.features, weights[relation])

    scores = np.concatenate(workers.map(refine, list(contests), "Weighing the families"))
    crossed = workers.run(
        lambda: interplay_fit.fit(pooled, scores, relation_count, random_stream(seed, "cross"))
    )
    return Vote(weights.astype(np.float32), crossed)
