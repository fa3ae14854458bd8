"""Choosing the paths that are worth a weight."""

from itertools import islice

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.features.settings import Effort
from kbsparql.features.trie import PathTrie
from kbsparql.graph.evidence import Evidence, Path

_CANDIDATES_PER_PATH = 6
_PRICE_PER_STEP = 1.15
_PRICE_EXPONENT = 0.15  # of the entities that a path reaches
_DIMINISHING = 1.2
_FIRST_COVER = 0.3


def mine(graph: Evidence, relation: int, sources: Array, answers: Array, effort: Effort) -> list[Path]:
    """Paths that join the ends of at least two of these edges."""
    found = graph.connecting_paths(relation, sources, answers, effort.search)
    return [path for path, support in islice(found, _CANDIDATES_PER_PATH * effort.paths) if support > 1]


def _outdone(found: Array, cost: Array, lengths: Array) -> Array:
    """Which paths a shorter one outdoes: it finds all their answers and no more wrong ones.

    These are mostly detours, such as a/b/^b/b beside a/b.
    """
    found = found.astype(np.float32)
    shorter = np.flatnonzero(lengths < lengths.max(initial=0))
    covers = found[:, shorter].T @ found == found.sum(axis=0)
    return (covers & (lengths[shorter, None] < lengths) & (cost[shorter, None] <= cost)).any(axis=0)


def _complementary(credit: Array, price: Array, count: int) -> Array:
    """Up to `count` columns of credit (edges, paths), the best first.

    An edge counts for less once chosen paths find it, so later paths serve the others.
    """
    chosen, covered = np.zeros(0, np.int64), np.full(len(credit), _FIRST_COVER, np.float32)
    while len(chosen) < min(count, len(price)):
        merit = covered**-_DIMINISHING @ credit / price
        merit[chosen] = -1
        best = np.argsort(-merit, kind="stable")[
            : min(4 + len(chosen) // 2, min(count, len(price)) - len(chosen))
        ]
        chosen = np.concatenate([chosen, best])
        covered += credit[:, best].sum(axis=1)
    return chosen


def select(
    graph: Evidence, relation: int, candidates: list[Path], sources: Array, answers: Array, effort: Effort
) -> tuple[list[Path], Array]:
    """The paths that most often reach the answer and little else, within the walk's budget.

    Also returns each one's precision on these edges.
    """
    hits, misses = PathTrie(candidates).hits(graph, relation, sources, answers, answers, effort.breadth)
    credit = ((hits > 0) / np.sqrt(1.0 + misses)).astype(np.float32)
    cost = 1 + misses.mean(axis=0)
    lengths = np.array([len(path) for path in candidates])
    useful = np.flatnonzero(np.count_nonzero(hits, axis=0) > 1)
    useful = useful[~_outdone(hits[:, useful] > 0, cost[useful], lengths[useful])]
    price = (cost + 10) ** _PRICE_EXPONENT * _PRICE_PER_STEP**lengths
    order = useful[_complementary(credit[:, useful], price[useful], effort.paths)]
    order = order[np.cumsum(cost[order]) - cost[order] < effort.walk_cost]
    support = np.count_nonzero(hits, axis=0)
    precision = support / (support + misses.sum(axis=0) + 2.0)
    return [candidates[i] for i in order], precision[order]
