"""An rdflib Graph or Dataset."""

import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import rdflib
from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID

from kbsparql import terms
from kbsparql.errors import SourceError, WriteError


def _to_rdflib(term: Any) -> rdflib.term.Identifier:
    """For what kbsparql writes: IRIs, and literals without a language."""
    if isinstance(term, Literal):
        datatype = None if term.datatype.value == terms.XSD + "string" else term.datatype.value
        return rdflib.Literal(term.value, datatype=datatype, normalize=False)
    return rdflib.URIRef(term.value)


def _from_rdflib(node: rdflib.term.Node) -> Any:
    try:
        return terms.from_rdflib(node)
    except ValueError as error:
        raise SourceError(f"The rdflib graph holds {node!r}, which RDF does not allow: {error}.") from error


def _is_iri(namespace: str) -> bool:
    """rdflib binds any text to a prefix, and one bad prefix would fail every query."""
    try:
        return bool(NamedNode(str(namespace)).value)
    except ValueError:
        return False


class RdflibGraph:
    """A plain Graph has no named graphs, so predictions go into the graph itself."""

    name = "the rdflib graph"

    def __init__(self, graph: rdflib.Graph) -> None:
        self._graph = graph
        self._has_graphs = isinstance(graph, rdflib.ConjunctiveGraph)

    @property
    def prefixes(self) -> dict[str, str]:
        return {prefix: str(space) for prefix, space in self._graph.namespaces() if _is_iri(space)}

    def _rows(self) -> Iterator[tuple[Any, Any]]:
        """Each triple, with its graph's name or None."""
        if not self._has_graphs:
            return ((triple, None) for triple in self._graph)
        found = self._graph.store.triples((None, None, None), None)
        names = (
            (triple, graph.identifier) for triple, graphs in found for graph in graphs if graph is not None
        )
        return ((triple, None if name == DATASET_DEFAULT_GRAPH_ID else name) for triple, name in names)

    def quads(self) -> Iterator[Quad]:
        convert = functools.cache(_from_rdflib)
        for triple, graph in self._rows():
            try:
                subject, predicate, object = map(convert, triple)
                yield Quad(subject, predicate, object, DefaultGraph() if graph is None else convert(graph))
            except TypeError as error:
                raise SourceError(f"The rdflib graph holds {triple!r}, which is no RDF triple.") from error

    def version(self) -> Hashable:
        return sum(map(hash, self._rows()))

    def our_quads(self) -> list[Quad]:
        ours = filter(terms.is_our_output, self.quads())
        return [quad for quad in ours if terms.is_ours(quad.graph_name) or not self._has_graphs]

    def _placed(self, quad: Quad) -> tuple[rdflib.Graph, Any]:
        graph = (
            rdflib.Graph(self._graph.store, _to_rdflib(quad.graph_name)) if self._has_graphs else self._graph
        )
        return graph, tuple(map(_to_rdflib, quad.triple))

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        undo = []  # rdflib has no transactions
        try:
            for graph, triple in map(self._placed, remove):
                graph.remove(triple)
                undo.append((graph.add, triple))
            for graph, triple in map(self._placed, add):
                if triple not in graph:
                    graph.add(triple)
                    undo.append((graph.remove, triple))
        except BaseException as error:
            for step, triple in reversed(undo):
                step(triple)
            if isinstance(error, Exception):
                raise WriteError(f"Cannot write to {self.name}: {error}") from error
            raise
