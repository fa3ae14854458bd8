"""A graph with a single predicate, against the Adamic-Adar index."""

import numpy as np
from scipy import sparse

from benchmarks.dataset import Dataset, Row
from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows
from benchmarks.ranking import WAYS, Candidates, answers_by_query, ends, filtered_ranks, hits, mrr
from kbsparql import UsageError

HEADER = ("Predicate", "Test rows", "Count", "MRR", "Hits@10", "Adamic-Adar's MRR", "Adamic-Adar's Hits@10")


def adamic_adar(data: Dataset) -> Candidates:
    """The sum of 1 / log(degree) over a pair's common neighbours, with links read as undirected."""
    size, (subjects, objects) = (
        data.rows[:, ::2].max() + 1,
        ends(data.train[data.train[:, 0] != data.train[:, 2]], 0),
    )
    directed = sparse.csr_array((np.ones(len(subjects)), (subjects, objects)), (size, size))
    linked = (directed + directed.T).sign()
    # A neighbour of degree 1 joins no two entities, so its weight does not matter.
    weighted = sparse.diags_array(1 / np.log(np.maximum(linked.sum(axis=1), 2))) @ linked
    found = Candidates.empty(len(data.test))
    for way in WAYS:
        stated, sources = answers_by_query(data.train, way, data.test), ends(data.test, way)[0]
        for row, source in enumerate(sources):
            scores = linked[[source]] @ weighted
            kept = ~np.isin(scores.indices, [source, *stated[source, data.test[row, 1]]])
            # Rounded, so that the order of a sum does not break a tie.
            found.put(way, row, scores.indices[kept], scores.data[kept].round(9))
    return found


def rows(lab: Lab, graph: Graph, predicate: str) -> Rows:
    def only(triples: list[Row]) -> list[Row]:
        return [row for row in triples if row[1] in (predicate, f"<{predicate}>")]

    graph = Graph(graph.name, only(graph.train), only(graph.known), only(graph.test))
    if not graph.test:
        raise UsageError(f"It has no test row with the predicate {predicate}.")
    data, train = Dataset.of(graph.name, graph.train, graph.known, graph.test), set(graph.train)
    both = graph.ranks(graph.learn(lab.effort)), filtered_ranks(data, adamic_adar(data))
    # A stated reverse link gives the answer away, and Adamic-Adar does not look at it.
    one_way = np.array([(o, p, s) not in train for s, p, o in graph.test])
    for label, chosen in ("all", np.ones_like(one_way)), ("reverse link not stated", one_way):
        if chosen.any():
            figures = [
                figure for ranks in both for figure in (mrr(ranks[:, chosen]), hits(ranks[:, chosen], 10))
            ]
            yield [predicate, label, int(chosen.sum()), *figures]
