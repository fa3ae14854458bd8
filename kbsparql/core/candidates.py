"""From a block of walks to each query's candidates, and on to their features."""

from typing import NamedTuple

import numpy as np

from kbsparql.core import ballot, marks, pairs, path_features, rescal, shortlist, walk
from kbsparql.core.arrays import Array, Lists, Reach, Trie
from kbsparql.core.jit import Pinned, kernel, pin, unpin

_FIRST_CAPACITY = 30_000  # small enough that the allocator keeps the memory


class Scouts(NamedTuple):
    """What finds a relation's candidates. rules, weights: see `sum_paths`. size: of a shortlist."""

    voters: Pinned[ballot.Voters]
    trie: Trie
    breadth: float
    rules: Array
    weights: Array
    pool: shortlist.Pool
    size: int


class Candidates(NamedTuple):
    """After `seen` come the results of `sum_paths`, and then those of `shortlist`."""

    voters: Pinned[ballot.Voters]
    seen: ballot.Views
    touched: Lists
    sums: Array
    rows: Lists
    reached: Array
    listed: Array
    totals: Array


@kernel
def candidates(
    pinned: Pinned[Scouts], reach: Reach, sources: Array, hidden: Array, targets: Lists, blank: Array
) -> Pinned[Candidates]:
    voters, _, _, rules, weights, pool, size = unpin(pinned)
    factors, self_score, clues = unpin(voters).compact, unpin(voters).self_score, unpin(voters).clues
    touched, sums = path_features.sum_paths(reach, len(sources), rules, weights, len(pool.prior), blank)
    seen = ballot.views(voters, sources, hidden)
    latent = rescal.score_all(
        factors, pool.entities if factors.rows.shape[1] else pool.entities[:0], seen.vectors
    )
    suggested = marks.suggestions(clues, sources, hidden, seen.known, blank)
    rows, reached, listed, totals = shortlist.shortlist(
        touched,
        sums[0],
        pool,
        latent,
        sources,
        self_score,
        seen.known,
        hidden,
        seen.hidden_prior,
        suggested,
        targets,
        size,
        blank,
    )
    return pin(Candidates(voters, seen, touched, sums, rows, reached, listed, totals))


@kernel
def walked(pinned: Pinned[Scouts], source: int, hidden: int, blank: Array) -> Pinned[Candidates]:
    """`candidates` of one query without targets, with its walk. Not for given paths."""
    scouts, sources, hiding = unpin(pinned), np.full(1, source, np.int32), np.full(1, hidden, np.int32)
    steps, relation = unpin(scouts.voters).steps, unpin(scouts.voters).relation
    ends, capacity = np.empty(len(scouts.trie.parent) + 1, np.int64), _FIRST_CAPACITY
    while True:
        reach = Reach(ends, np.empty(capacity, np.int32), np.empty(capacity, np.float32))
        if walk.walk(steps, scouts.trie, sources, relation, hiding, scouts.breadth, reach, blank):
            return candidates(
                pinned, reach, sources, hiding, Lists(np.zeros(2, np.int64), sources[:0]), blank
            )
        capacity *= 4


@kernel
def described(pinned: Pinned[Candidates], blank: Array) -> tuple[Lists, Array, Array, Array, Array, Array]:
    """The fields of a `Ballot`."""
    voters, seen, _, sums, rows, reached, listed, totals = unpin(pinned)
    neighbours, count = unpin(voters).neighbours, len(rows.entities)
    features, expected = np.empty((count, unpin(voters).width), np.float32), np.empty(count)
    known, rule = np.empty(len(seen.sources), np.int64), np.empty(count, np.float32)
    near = np.empty(len(neighbours.lists.offsets), np.int32)
    by_paths = np.empty(4, np.float32)
    for query in range(len(known)):
        known[query] = seen.known.offsets[query + 1] - seen.known.offsets[query]
        nearby = pairs.spread(neighbours, seen.sources[query], seen.hidden[query], blank, near)
        for row in range(rows.offsets[query], rows.offsets[query + 1]):
            for k in range(4):
                by_paths[k] = sums[k, reached[row]]
            entity, rule[row] = rows.entities[row], by_paths[3] - 1
            expected[row] = ballot.describe(
                voters, seen, query, totals[query], entity, by_paths, blank[entity], features[row]
            )
        pairs.wipe(blank, near, nearby)
    return rows, listed, features, known, expected, rule
