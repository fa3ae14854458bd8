"""A source as one Oxigraph store to query."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyoxigraph
from pyoxigraph import Quad, Triple

from kbsparql import terms
from kbsparql.store.change import Change, canonical_quads
from kbsparql.store.endpoint.store import Endpoint
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.quads import DEFAULT, Graph, in_graph, is_read
from kbsparql.store.source import Source, graph_named


class Union:
    """engine: has the source's named graphs, and as its default graph the union of those that are read.

    Oxigraph's own union repeats a triple for each graph, and overrides FROM. So the engine is a copy,
    unless the source is an Oxigraph store with all its facts in the default graph.
    """

    def __init__(self, engine: pyoxigraph.Store, narrowed_to: frozenset[Graph], is_copy: bool) -> None:
        self.has_unread_graphs = True  # of an endpoint, only those that are read get fetched
        self.engine, self.narrowed_to, self.is_copy = engine, narrowed_to, is_copy
        self._stated_twice: set[Triple] = set()  # in the source's default graph and in another that is read

    @staticmethod
    def in_place(source: Source) -> Union | None:
        only = source.stores[0] if len(source.stores) == 1 and not source.graphs else None
        if isinstance(only, OxigraphStore | OxigraphFolder):
            engine = only.engine()
            if all(map(terms.is_ours, engine.named_graphs())):
                return Union(engine, frozenset(), is_copy=False)
        return None

    @staticmethod
    def copied(source: Source) -> Union:
        union = Union(pyoxigraph.Store(), frozenset(map(graph_named, source.graphs)), is_copy=True)
        engine = union.engine
        union.has_unread_graphs = not any(isinstance(store, Endpoint) for store in source.stores)
        engine.bulk_extend(quad for quad, read in source.quads() if read or quad.graph_name != DEFAULT)
        graphs = list(filter(union.reads, engine.named_graphs()))
        if any(union.quads_in(DEFAULT)):
            union._stated_twice = {quad.triple for quad in union._merged(graphs) if quad in engine}
        for graph in graphs:
            engine.bulk_extend(list(union._merged([graph])))
        return union

    def _merged(self, graphs: Iterable[Graph]) -> Iterator[Quad]:
        return (in_graph(quad.triple) for graph in graphs for quad in self.quads_in(graph))

    def copy(self) -> Union:
        union = Union(pyoxigraph.Store(), self.narrowed_to, is_copy=True)
        union.engine.bulk_extend(self.engine)
        union._stated_twice = set(self._stated_twice)
        return union

    def reads(self, graph: Graph) -> bool:
        return is_read(graph, self.narrowed_to)

    def quads_in(self, graph: Graph) -> Iterator[Quad]:
        return self.engine.quads_for_pattern(None, None, None, graph)

    def holders(self, triple: Triple) -> set[Graph]:
        """The source's graphs that put a triple into the union."""
        found = self.engine.quads_for_pattern(triple.subject, triple.predicate, triple.object)
        graphs: set[Graph] = {quad.graph_name for quad in found if self.reads(quad.graph_name)}
        return graphs if len(graphs) < 2 or triple in self._stated_twice else graphs - {DEFAULT}

    def holds(self, quad: Quad) -> bool:
        """Whether the source has this quad, in this very graph."""
        return quad in self.engine and (quad.graph_name != DEFAULT or DEFAULT in self.holders(quad.triple))

    def matching(self, subject: Any, predicate: Any, object: Any) -> Iterator[Quad]:
        """The source's quads, in whichever graph."""
        return filter(self.holds, self.engine.quads_for_pattern(subject, predicate, object))

    def follow(self, change: Change) -> None:
        """Bring a copy in line with a change to the source, in one transaction."""
        in_engine, holders = self._effect(change)
        OxigraphStore(self.engine).change(*in_engine)
        for triple, graphs in holders.items():
            is_twice = DEFAULT in graphs and len(graphs) > 1
            (self._stated_twice.add if is_twice else self._stated_twice.discard)(triple)

    def in_engine(self, change: Change) -> Change:
        """What `follow` would remove from the engine, and add."""
        return self._effect(change)[0]

    def _effect(self, change: Change) -> tuple[Change, dict[Triple, set[Any]]]:
        wanted = dict.fromkeys(change.removed, False) | dict.fromkeys(canonical_quads(change.added), True)
        holders: dict[Triple, set[Any]] = {}
        for quad, is_wanted in wanted.items():
            if self.reads(quad.graph_name):
                triple = quad.triple
                graphs = holders[triple] if triple in holders else self.holders(triple)
                holders[triple] = graphs | {quad.graph_name} if is_wanted else graphs - {quad.graph_name}
        wanted |= {in_graph(triple): bool(graphs) for triple, graphs in holders.items()}
        removed, added = ([quad for quad in wanted if wanted[quad] == it] for it in (False, True))
        return Change(removed, added), holders


class NoUnion(Union):
    """A store as its own `update` sees it: the default graph takes in no other."""

    def __init__(self, engine: pyoxigraph.Store) -> None:
        super().__init__(engine, frozenset(), is_copy=False)

    def reads(self, graph: Graph) -> bool:
        return graph == DEFAULT
