"""The vote with and without knowing that a pair is already linked by some predicate."""

from contextlib import nullcontext
from itertools import repeat

from benchmarks import internals
from benchmarks.experiments.graph import Graph
from benchmarks.experiments.lab import Lab, Rows

HEADER = ("with", "without")


def _mrr(effort: str, graph: Graph, sees_links: bool) -> float:
    with nullcontext() if sees_links else internals.no_direct_links():
        return graph.mrr(graph.learn(effort))


def rows(lab: Lab, graph: Graph) -> Rows:
    yield [*lab.map(_mrr, repeat(graph), (True, False))]
