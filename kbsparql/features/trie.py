"""A set of paths, arranged so that a shared prefix is walked once."""

from collections.abc import Sequence

import numpy as np

from kbsparql.core import path_features
from kbsparql.core.arrays import Array, Trie, ids
from kbsparql.core.scratch import blank
from kbsparql.graph.evidence import Evidence, Path
from kbsparql.graph.walking import Walking


class PathTrie:
    """Path i ends at trie node rules[i]."""

    def __init__(self, paths: Sequence[Path]) -> None:
        prefixes = sorted({path[:length] for path in paths for length in range(1, len(path) + 1)})
        self.node_of = {path: node for node, path in enumerate([(), *prefixes])}
        self.trie = Trie(
            ids([0, *(self.node_of[path[:-1]] for path in prefixes)]),
            ids([-1, *(path[-1] for path in prefixes)]),
        )
        self.rules = ids([self.node_of[path] for path in paths])
        self.nodes = len(self.node_of)

    def hits(
        self,
        graph: Evidence | Walking,
        relation: int,
        sources: Array,
        answers: Array,
        hidden: Array,
        breadth: float,
    ) -> tuple[Array, Array]:
        """Per source and path: the probability of reaching its answer, and how many entities are
        reached that are no stated answer."""
        hits = np.zeros((len(sources), len(self.rules)), np.float32)
        misses = np.zeros(hits.shape, np.int32)
        for block, reach in graph.walk(self.trie, sources, relation, hidden, breadth):
            known = graph.answers(relation, sources[block])
            counted = path_features.count_hits(
                reach, self.nodes, ids(answers[block]), known, blank(graph.entity_count)
            )
            hits[block], misses[block] = (part[:, self.rules] for part in counted)
        return hits, misses
