"""Quads and the graphs that hold them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad, Triple

from kbsparql import terms

Graph = NamedNode | BlankNode | DefaultGraph
DEFAULT = DefaultGraph()


def in_graph(triple: Triple, graph: Graph = DEFAULT) -> Quad:
    return Quad(triple.subject, triple.predicate, triple.object, graph)


def with_object(quad: Quad, object: Any) -> Quad:
    return Quad(quad.subject, quad.predicate, object, quad.graph_name)


def by_graph(quads: Iterable[Quad]) -> dict[Graph, list[Quad]]:
    found = defaultdict(list)
    for quad in quads:
        found[quad.graph_name].append(quad)
    return found


def is_read(graph: Graph, narrowed_to: Collection[Graph]) -> bool:
    """Whether its triples are facts, for a source that is narrowed to these graphs, or with none to all."""
    return not terms.is_ours(graph) and (not narrowed_to or graph in narrowed_to)
