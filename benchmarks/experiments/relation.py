"""The thesis's own task: which predicate joins this pair?"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.dataset import Array, Row
from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows
from benchmarks.ranking import hits, mrr, rank_among

HEADER = ("Pairs", "Predicates", "MRR", "Hits@1", "Frequency's MRR", "Frequency's Hits@1")


def predicate_ranks(graph: Graph, score: Callable[[list[Row]], Array]) -> Array:
    """Of each test row's predicate among those that are false for its pair. Unseen terms are misses."""
    true, predicates, seen = graph.true, sorted({row[1] for row in graph.train}), graph.seen_test
    groups = [[(s, p, o), *((s, q, o) for q in predicates if (s, q, o) not in true)] for s, p, o in seen]
    scores = score([row for group in groups for row in group])
    parts = np.split(scores, np.cumsum([len(group) for group in groups], dtype=int))[:-1]
    return np.array(
        [rank_among(part[0], part[1:]) for part in parts] + [np.inf] * (len(graph.test) - len(seen))
    )


def rows(lab: Lab, graph: Graph, pairs: int) -> Rows:
    chosen = np.random.default_rng(0).permutation(len(graph.test))[:pairs]
    graph = replace(graph, known=graph.known + graph.test, test=[graph.test[i] for i in chosen])
    counts = Counter(row[1] for row in graph.train)

    def frequency(triples: Sequence[Row]) -> Array:
        return np.array([counts[row[1]] for row in triples])

    own, baseline = (predicate_ranks(graph, score) for score in (graph.learn(lab.effort).score, frequency))
    yield [len(own), len(counts), mrr(own), hits(own, 1), mrr(baseline), hits(baseline, 1)]
