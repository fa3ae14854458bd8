"""An rdflib Graph or Dataset."""

import functools
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import rdflib
from pyoxigraph import DefaultGraph, NamedNode, Quad
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID

from kbsparql import terms
from kbsparql.errors import SourceError, WriteError
from kbsparql.store.change import Change


class Edit(NamedTuple):
    """In rdflib's terms: whether the graph is to hold the triple."""

    graph: rdflib.Graph
    triple: Any
    is_wanted: bool


def _spellings(triple: Any) -> list[Any]:
    """RDF takes "a" and "a"^^xsd:string for one term, and rdflib for two."""
    value = triple[2]
    is_plain = isinstance(value, rdflib.Literal) and not value.language and not value.datatype
    return (
        [triple, (*triple[:2], rdflib.Literal(value, datatype=rdflib.XSD.string))] if is_plain else [triple]
    )


def _from_rdflib(node: rdflib.term.Node) -> Any:
    try:
        return terms.from_rdflib(node)
    except ValueError as error:
        raise SourceError(f"The rdflib graph holds {node!r}, which RDF does not allow: {error}.") from error


class RdflibGraph:
    """A plain Graph has no named graphs, so predictions go into the graph itself."""

    name = "the rdflib graph"
    has_triple_terms = False

    def __init__(self, graph: rdflib.Graph) -> None:
        self._graph = graph
        self._latest_step = 0
        self.has_graphs = isinstance(graph, rdflib.ConjunctiveGraph)
        self._default: Any = DATASET_DEFAULT_GRAPH_ID
        if isinstance(graph, rdflib.ConjunctiveGraph) and not isinstance(graph, rdflib.Dataset):
            self._default = graph.default_context.identifier

    @property
    def prefixes(self) -> dict[str, str]:
        # rdflib binds any text to a prefix, and one bad prefix would fail every query.
        return {name: str(space) for name, space in self._graph.namespaces() if terms.is_iri(str(space))}

    def _rows(self, pattern: Any = (None, None, None)) -> Iterator[tuple[Any, Any]]:
        """Each matching triple, with its graph's name or None."""
        if not self.has_graphs:
            return ((triple, None) for triple in self._graph.triples(pattern))
        found = self._graph.store.triples(pattern, None)
        names = (
            (triple, graph.identifier) for triple, graphs in found for graph in graphs if graph is not None
        )
        return ((triple, None if name == self._default else name) for triple, name in names)

    def _quads(self, rows: Iterable[tuple[Any, Any]]) -> Iterator[Quad]:
        convert = functools.cache(_from_rdflib)
        for triple, graph in rows:
            try:
                subject, predicate, object = map(convert, triple)
                yield Quad(subject, predicate, object, DefaultGraph() if graph is None else convert(graph))
            except TypeError as error:
                raise SourceError(f"The rdflib graph holds {triple!r}, which is no RDF triple.") from error

    def quads(self) -> Iterator[Quad]:
        return self._quads(self._rows())

    def version(self) -> Hashable:
        return sum(map(hash, self._rows()))

    def version_step(self, change: Change) -> int:
        """Of the latest change. It was noted then, since rdflib may have spelt the triples otherwise."""
        return self._latest_step

    def refresh(self) -> None:
        pass

    def matching(self, subject: Any, predicate: Any, object: Any) -> Iterator[Quad]:
        pattern = tuple(None if it is None else terms.to_rdflib(it) for it in (subject, predicate, object))
        return self._quads(row for spelt in _spellings(pattern) for row in self._rows(spelt))

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        return self._quads(
            row for node in subjects for row in self._rows((terms.to_rdflib(node), None, None))
        )

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]:
        return self._quads(self._rows((None, terms.to_rdflib(predicate), object and terms.to_rdflib(object))))

    def _named(self, name: Any) -> rdflib.Graph:
        if not self.has_graphs:
            return self._graph
        is_default = isinstance(name, DefaultGraph)
        return rdflib.Graph(self._graph.store, self._default if is_default else terms.to_rdflib(name))

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        # A guard must see a correction as one change, or it would let the old value go without the new.
        with getattr(self._graph, "as_one_change", nullcontext)():
            done = edit(self.edits(remove, add))
            self._latest_step = sum(hash(self._row(it)) * (1 if it.is_wanted else -1) for it in done)
            for graph in (
                {it.graph for it in done} if self.has_graphs and self._graph.store.graph_aware else ()
            ):
                if graph.identifier != self._default and not len(graph):
                    self._graph.store.remove_graph(graph)

    def edits(self, remove: Sequence[Quad], add: Sequence[Quad]) -> Iterator[Edit]:
        convert: Any = functools.cache(terms.to_rdflib)
        named = functools.cache(self._named)
        for quads, is_wanted in (remove, False), (add, True):
            for quad in quads:
                triples = _spellings(tuple(map(convert, quad.triple)))
                for triple in triples[:1] if is_wanted else triples:
                    yield Edit(named(quad.graph_name), triple, is_wanted)

    def quads_of(self, edits: Iterable[Edit]) -> Iterator[Quad]:
        """One for each edit, which must be in a graph that this `covers`."""
        return self._quads(map(self._row, edits))

    def _row(self, edit: Edit) -> tuple[Any, Any]:
        name = edit.graph.identifier
        return edit.triple, name if self.has_graphs and name != self._default else None

    def covers(self, graph: rdflib.Graph) -> bool:
        """A plain Graph may share its store with others."""
        return self.has_graphs or graph.identifier == self._graph.identifier


def edit(edits: Iterable[Edit]) -> list[Edit]:
    """All or nothing, though rdflib has no transactions. Returns those that made a difference."""
    done = []
    try:
        for graph, triple, is_wanted in edits:
            if (triple in graph) != is_wanted:
                done.append(Edit(graph, triple, is_wanted))
                (graph.add if is_wanted else graph.remove)(triple)
    except BaseException as error:
        for graph, triple, was_added in reversed(done):
            if (triple in graph) == was_added:
                (graph.remove if was_added else graph.add)(triple)
        for graph in {it.graph for it in done if it.is_wanted}:
            if graph.store.graph_aware and graph.identifier != DATASET_DEFAULT_GRAPH_ID and not len(graph):
                graph.store.remove_graph(graph)
        if isinstance(error, Exception):
            raise WriteError(f"Cannot write to {RdflibGraph.name}: {error}") from error
        raise
    return done
