"""Sending SELECT queries about a source's facts to the store that holds them, within a budget."""

import math
from functools import partial
from typing import Any, Protocol

import pyoxigraph

from kbsparql import terms
from kbsparql.errors import SourceError, UsageError
from kbsparql.store import records
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint.results import Page, Row
from kbsparql.store.endpoint.scope import Scope
from kbsparql.store.endpoint.store import Endpoint
from kbsparql.store.oxigraph import OxigraphFolder, OxigraphStore
from kbsparql.store.source import Source, graph_named


class OverBudget(Exception):
    """The next request would pass the limit."""


class _Keeper(Protocol):
    def about(self, subjects: Any) -> Any: ...

    def having(self, predicate: pyoxigraph.NamedNode) -> Any: ...


def can_be_asked(source: Source) -> bool:
    return len(source.stores) == 1 and isinstance(source.stores[0], Endpoint | OxigraphStore | OxigraphFolder)


class Asker:
    """limit: on `requests`. A query to a local store counts as one request."""

    _keeper: _Keeper

    def __init__(self, source: Source, scope: Scope) -> None:
        self.name, self._source, self._scope = source.name, source, scope
        self.limit, self.requests, self.bytes = math.inf, 0, 0

    def select(self, query: str, count: int | None = None, has_literals: bool = False) -> list[Row]:
        """Every row. count: how many there are, if that is known. Raises OverBudget."""
        raise NotImplementedError

    def count(self, query: str) -> int:
        return int(self.select(f"SELECT (COUNT(*) AS ?rows) {{ {{ {query} }} }}", 1)[0][0].value)

    def exists(self, pattern: str) -> bool:
        return self.count(f"SELECT (1 AS ?found) {{ {pattern} }} LIMIT 1") > 0

    def facts(self, triple: str, values: str = "") -> str:
        """A pattern that matches a fact once for each graph that holds it, and binds ?g."""
        # Users name these graphs, so a scope does not list them.
        predicted = f'COALESCE(STRSTARTS(STR(?g), "{terms.PREDICTIONS}"), false)'
        return f"{{ {self._scope.pattern(triple, values)} FILTER(!{predicted}) }}"

    def reviews(self) -> dict[pyoxigraph.Triple, bool]:
        """Whether each reviewed triple was last accepted, whichever graph records it."""
        found = self._keeper.about({quad.subject for quad in self._keeper.having(kb.DECISION)})
        return {review.triple: review.accepted for review in records.reviews_in(found)}

    def _spend(self) -> None:
        if self.requests >= self.limit:
            raise OverBudget

    def _checked(self) -> Asker:
        for graph in self._scope.named or ():
            if not self.exists(f"GRAPH {graph} {{ ?s ?p ?o }}"):
                raise SourceError(f"There is no graph {graph} in {self.name}.")
        if self.exists(self.facts(f"?s {kb.ASSERTED_IN} ?o")):
            raise SourceError(
                f"Cannot read {self.name} in place: a run's asserted triples are mixed with its facts. "
                "Undo that run, or read it whole."
            )
        return self


class _Remote(Asker):
    def __init__(self, source: Source, endpoint: Endpoint) -> None:
        self._keeper, self._client = endpoint, endpoint.client
        self._before = self._client.requests, self._client.bytes
        endpoint.refresh()
        super().__init__(source, endpoint.settled_scope())

    def _spend(self) -> None:
        self._tally()
        super()._spend()

    def _tally(self) -> None:
        self.requests, self.bytes = (
            self._client.requests - self._before[0],
            self._client.bytes - self._before[1],
        )

    def _page(self, has_literals: bool, query: str) -> Page:
        self._spend()
        return self._client.page(query, has_literals)

    def count(self, query: str) -> int:
        self._spend()
        return self._client.count(query)

    def select(self, query: str, count: int | None = None, has_literals: bool = False) -> list[Row]:
        try:
            count = self.count(query) if count is None else count
            return self._client.select(query, count, partial(self._page, has_literals))
        finally:
            self._tally()


class _Local(Asker):
    def __init__(self, source: Source, store: pyoxigraph.Store, graphs: frozenset[str]) -> None:
        self._store, self._keeper = store, OxigraphStore(store)
        # Never empty, since Oxigraph takes NOT IN () for false.
        ours: Any = (kb.JOURNAL_GRAPH, *filter(terms.is_ours, store.named_graphs()))
        named: Any = tuple(it for it in map(graph_named, sorted(graphs - {"default"})) if it not in ours)
        super().__init__(
            source, Scope(named if graphs else None, ours, not graphs or "default" in graphs, False)
        )

    def select(self, query: str, count: int | None = None, has_literals: bool = False) -> list[Row]:
        self._spend()
        self.requests += 1
        try:
            return [tuple(row) for row in self._store.query(query)]  # type: ignore[union-attr]
        except (OSError, RuntimeError) as error:
            raise SourceError(f"Cannot read {self.name}: {error}") from None


class _Copy(_Local):
    def reviews(self) -> dict[pyoxigraph.Triple, bool]:
        return {pyoxigraph.Triple(*review[:3]): review.accepted for review in self._source.reviews}


def asker_of(source: Source) -> Asker:
    """Sees the store as it is now."""
    store: Any = source.stores[0]
    if not can_be_asked(source):
        raise UsageError(
            f"Only one SPARQL endpoint or one Oxigraph store can be read in place, and not {source.name}."
        )
    if isinstance(store, Endpoint):
        return _Remote(source, store)._checked()
    return _Local(source, store.engine(), source.graphs)._checked()


def copy_of(source: Source) -> pyoxigraph.Store:
    """The facts of any source, for `asker_of_copy`."""
    store = pyoxigraph.Store()
    store.bulk_extend(pyoxigraph.Quad(it.subject, it.predicate, it.object) for it in source.facts())
    return store


def asker_of_copy(source: Source, copy: pyoxigraph.Store) -> Asker:
    return _Copy(source, copy, frozenset())
