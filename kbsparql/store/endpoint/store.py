"""An endpoint as a source, and as a place to keep runs."""

import itertools
import logging
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad

from kbsparql import terms
from kbsparql.errors import SourceError, WriteError
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint import download, journal, syntax
from kbsparql.store.endpoint.address import Address
from kbsparql.store.endpoint.client import Client
from kbsparql.store.endpoint.difference import Difference, by_value
from kbsparql.store.endpoint.scope import QuadQuery, Scope
from kbsparql.store.endpoint.server import Server
from kbsparql.store.endpoint.watch import Watch
from kbsparql.store.endpoint.writer import Writer
from kbsparql.store.quads import Graph


class Endpoint:
    """graphs: those that are read besides kbsparql's, by default those of the address, else all
    but the server's system graphs.

    An interrupted change is left out of everything that is read.
    """

    has_graphs = True

    def __init__(self, address: Address, graphs: Collection[NamedNode | DefaultGraph] = ()) -> None:
        self.address, self.name = address, str(address)
        self.graphs: frozenset[NamedNode | DefaultGraph] = frozenset(graphs or address.graphs)
        self._required = () if graphs else address.graphs  # `graphs` may be in another of several sources
        self.prefixes: dict[str, str] = {}
        self.client = Client(address)
        self.server = Server(self.client)
        self._writer = Writer(self.client, self.server, self._stored_about)
        self._view: tuple[Scope, list[Difference]] | None = None
        self._watch = Watch(self.client, self.server, self.graphs)
        self._told: set[NamedNode] = set()

    @property
    def has_triple_terms(self) -> bool:
        """No protocol tells, and a wrong guess would show only after the work."""
        return self.server.is_oxigraph

    def refresh(self) -> None:
        self._view = None

    @property
    def _present(self) -> tuple[Scope, list[Difference]]:
        """All graphs, and the interrupted changes."""
        if self._view is None:
            server, left = self.server, journal.read(self.client)
            is_union = server.default_is_union(thorough=DefaultGraph() in self.graphs)
            hidden = kb.JOURNAL_GRAPH, *(it for it in server.system_graphs if it not in self.graphs)
            for it in left:
                if it.difference and it.node not in self._told:
                    self._told.add(it.node)
                    logging.getLogger(__name__).warning(
                        f"{self.name} holds an unfinished change. {it.advice}"
                    )
            scope = Scope(None, hidden, not server.is_virtuoso, is_union)
            self._view = scope, [it.difference for it in left if it.difference]
        return self._view

    def _settled(self, found: Iterable[Quad], matches: Callable[[Quad], bool]) -> Iterator[Quad]:
        """As it was before the interrupted changes."""
        for left in self._present[1]:
            kept = (quad for key, quad in by_value(found).items() if key not in left.added)
            restored = filter(matches, left.removed.values())
            found = by_value([*kept, *restored]).values()
        return iter(found)

    def _stored(self, query: QuadQuery) -> list[Quad]:
        query = replace(query, is_rounded=self.server.rounds_numbers)
        return query.quads(self.client.select(query.text), self.name)

    def _stored_about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        for batch in itertools.batched(sorted(subjects, key=str), syntax.VALUES_PER_QUERY, strict=False):
            yield from self._stored(QuadQuery(self._present[0], values=syntax.values("s", batch)))

    def about(self, subjects: Collection[NamedNode]) -> Iterator[Quad]:
        wanted: set[Any] = set(subjects)
        return self._settled(self._stored_about(wanted), lambda quad: quad.subject in wanted)

    def having(self, predicate: NamedNode, object: NamedNode | None = None) -> Iterator[Quad]:
        values = syntax.values("o", [object]) if object else ""
        found = self._stored(QuadQuery(self._present[0], predicate, values))
        return self._settled(
            found, lambda quad: quad.predicate == predicate and object in (None, quad.object)
        )

    def _our_graphs(self) -> tuple[NamedNode, ...]:
        query = QuadQuery(self._present[0], kb.TYPE, syntax.values("o", [kb.RUN]))
        runs: set[Any] = {quad.graph_name for quad in self._stored(query) if terms.is_ours(quad.graph_name)}
        runs |= {
            it.graph_name for left in self._present[1] for it in left.quads if terms.is_ours(it.graph_name)
        }
        return tuple(sorted({*runs, kb.REVIEWS_GRAPH, kb.ASSERTED_GRAPH, kb.QUARANTINE_GRAPH}, key=str))

    def scope(self, with_ours: bool = False) -> Scope:
        """The graphs that are read."""
        every, ours = self._present[0], self._our_graphs()
        has_default = DefaultGraph() in self.graphs
        if not self.graphs or (has_default and every.is_union):
            return every if with_ours else replace(every, left_out=every.left_out + ours)
        named = sorted((it for it in self.graphs if isinstance(it, NamedNode)), key=str)
        return replace(
            every, named=tuple(dict.fromkeys([*named, *(ours if with_ours else ())])), default=has_default
        )

    def settled_scope(self) -> Scope:
        """The facts, for queries whose rows cannot be put back as they were before an interrupted change."""
        scope = self.scope()
        if any(scope.has(quad.graph_name) for left in self._present[1] for quad in left.quads):
            raise SourceError(f"Cannot read {self.name} in place while a change to its facts is unfinished.")
        return scope

    def size(self) -> int:
        """The number of facts, counted up to one more than `client.settings.max_triples`."""
        return download.size(self.client, self.scope())

    def quads(self, with_runs: bool = True) -> Iterator[Quad]:
        """Reviews always come along, whichever graph they are in."""
        self.refresh()
        scope = self.scope(with_runs)
        found = self._settled(
            download.Download(self.client, self.server, scope).quads(),
            lambda quad: scope.has(quad.graph_name),
        )
        yield from self._narrowed(found, scope) if self.graphs else found
        reviews: set[Any] = {quad.subject for quad in self.having(kb.DECISION)}
        yield from (quad for quad in self.about(reviews) if not scope.has(quad.graph_name))

    def _narrowed(self, found: Iterator[Quad], scope: Scope) -> Iterator[Quad]:
        absent, shows_all = set[Any](self._required), DefaultGraph() in self.graphs and scope.is_union
        for quad in found:
            absent.discard(graph := quad.graph_name)
            yield quad
            if shows_all and not isinstance(graph, DefaultGraph) and not terms.is_ours(graph):
                yield Quad(quad.subject, quad.predicate, quad.object)
        if absent:
            raise SourceError(f"There is no graph {min(map(str, absent))} in {self.name}.")

    def version(self) -> Hashable:
        return self._watch.version()

    def graphs_for_facts(self, subjects: Collection[NamedNode]) -> dict[Any, Graph]:
        """Where new facts of these go, if not to the default graph, which a union may not even show."""
        if self.address.graphs:
            return dict.fromkeys(subjects, self.address.graphs[0])
        held = (
            it
            for it in self.about(subjects if self._present[0].is_union else ())
            if not terms.is_ours(it.graph_name)
        )
        ranked = sorted(held, key=lambda it: (isinstance(it.graph_name, DefaultGraph), str(it.graph_name)))
        return {
            quad.subject: quad.graph_name for quad in ranked if not isinstance(quad.graph_name, BlankNode)
        }

    @contextmanager
    def opened(self, to_write: bool) -> Iterator[Endpoint]:
        self.refresh()
        if to_write:
            self._writer.check_access()
        yield self

    def recover(self) -> dict[NamedNode, Difference]:
        """Take back what was interrupted. Returns the runs among it."""
        undone = self._writer.recover()
        self.refresh()
        return {left.run: left.difference for left in undone if left.run and left.difference}

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        scope, unfinished = self._present
        if (
            scope.is_union
            and DefaultGraph() in self.graphs
            and any(it.graph_name == DefaultGraph() for it in remove)
        ):
            raise WriteError(
                f"Cannot delete from the default graph of {self.name}, which is the union of the others. "
                "Connect without narrowing it to `default`."
            )
        try:
            # If it has been finished meanwhile, this change was worked out from what is no longer there.
            if not self._writer.recover() and unfinished:
                raise self._writer.busy()
            self._writer.change(remove, add)
        finally:
            self._watch.note_write()
            self.refresh()
