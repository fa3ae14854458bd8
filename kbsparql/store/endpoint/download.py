"""Every quad of a scope, a few predicates at a time, checked against the server's counts."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from kbsparql.errors import SourceError
from kbsparql.store.endpoint import checksum, syntax
from kbsparql.store.endpoint.client import ChangedError, Client
from kbsparql.store.endpoint.page_cache import PageCache
from kbsparql.store.endpoint.results import BrokenResults, Page, Row
from kbsparql.store.endpoint.scope import QuadQuery, Scope
from kbsparql.store.endpoint.server import Server

log = logging.getLogger(__name__)

_BUNDLE_ROWS = 1000
_BUNDLE_PREDICATES = 100
_HAS_BLANK = "(isBlank(?s) || isBlank(?o) || (BOUND(?g) && isBlank(?g)))"


class TooLargeError(SourceError):
    """The endpoint holds more than is read whole."""


class _Tally(NamedTuple):
    """Of one predicate. has_literals: true unless the server was asked."""

    rows: int
    has_literals: bool


def size(client: Client, scope: Scope) -> int:
    """The number of quads. The server stops counting just past the limit on reading whole."""
    return client.count(f"SELECT (1 AS ?one) {{ {scope.pattern()} }} LIMIT {client.settings.max_triples + 1}")


def _tallies(found: list[Row]) -> dict[NamedNode, _Tally]:
    return {p: _Tally(int(rows.value), literals.value != "0") for p, rows, literals in found if p}


def _total(census: dict[NamedNode, _Tally]) -> int:
    return sum(tally.rows for tally in census.values())


def _bundles(census: dict[NamedNode, _Tally]) -> Iterator[list[NamedNode]]:
    """Small predicates share a request. Larger ones are alone, since paging across several loses rows."""
    bundle: list[NamedNode] = []
    rows = 0
    for predicate in sorted(census, key=lambda it: (census[it].has_literals, census[it].rows, it.value)):
        tally = census[predicate]
        is_full = rows + tally.rows > _BUNDLE_ROWS or len(bundle) == _BUNDLE_PREDICATES
        if bundle and (is_full or tally.has_literals != census[bundle[0]].has_literals):
            yield bundle
            bundle, rows = [], 0
        bundle.append(predicate)
        rows += tally.rows
    if bundle:
        yield bundle


class Download:
    def __init__(self, client: Client, server: Server, scope: Scope) -> None:
        self._client, self._server, self._scope = client, server, scope
        self._cache = PageCache(f"{client.name} {scope}")

    def quads(self) -> Iterator[Quad]:
        """Complete only if it ends without an error."""
        client, name = self._client, self._client.name
        if (total := size(client, self._scope)) > client.settings.max_triples:
            raise TooLargeError(
                f"{name} holds more than {client.settings.max_triples:,} triples, the limit on reading "
                "it whole. Narrow it with --graph, raise KBSPARQL_MAX_TRIPLES, or train with --predicate "
                "and --read in-place."
            )
        log.info(f"Reading {total:,} triple(s) from {name}.")
        every = QuadQuery(self._scope, is_rounded=self._server.rounds_numbers)
        if not self._server.keeps_blank_labels(every.pattern):
            blank = self._in_one_reply(replace(every, condition=f"FILTER{_HAS_BLANK}"))
            yield from blank
            every, total = replace(every, condition=f"FILTER(!{_HAS_BLANK})"), total - len(blank)
        census = self._census(every, total)
        for bundle in _bundles(census):
            yield from self._bundle(every, bundle, census)
        is_unchanged = self._census(every, total) == census
        self._cache.remove()
        if not is_unchanged:
            raise ChangedError(name)

    def _census(self, every: QuadQuery, total: int) -> dict[NamedNode, _Tally]:
        # Only where it pays, since it makes a server look at each object.
        literals = "SUM(IF(isLiteral(?o), 1, 0))" if self._server.is_virtuoso else "1"
        query = f"SELECT ?p (COUNT(*) AS ?rows) ({literals} AS ?literals) {{ {every.pattern} }} GROUP BY ?p"
        census = _tallies(self._client.page(query).rows)
        if _total(census) != total:  # capped, perhaps
            census = _tallies(self._client.select(query))
        if _total(census) != total:
            raise ChangedError(self._client.name)
        return census

    def _in_one_reply(self, query: QuadQuery) -> list[Quad]:
        rows = self._client.page(query.text).rows
        if len(rows) != (count := self._client.count(query.text)):
            raise SourceError(
                f"Cannot read {self._client.name}: it labels blank nodes anew in each reply, and its "
                f"{count:,} triples that have one do not fit into a reply. Raise its row cap."
            )
        return self._quads(query, rows)

    def _bundle(
        self, every: QuadQuery, bundle: list[NamedNode], census: dict[NamedNode, _Tally]
    ) -> list[Quad]:
        count, has_literals = sum(census[it].rows for it in bundle), census[bundle[0]].has_literals
        query = replace(every, is_rounded=every.is_rounded and has_literals)
        if len(bundle) == 1:
            query = replace(query, predicate=bundle[0])
        else:
            query = replace(query, values=syntax.values("p", bundle))
        reused = []

        def fresh(text: str) -> Page:
            return self._client.page(text, has_literals, partial(self._cache.put, text))

        def kept_or_fresh(text: str) -> Page:
            if page := self._kept(text):
                reused.append(text)
            return page or fresh(text)

        quads = self._quads(query, self._client.select(query.text, count, kept_or_fresh))
        if reused and not self._is_current(query, quads):
            quads = self._quads(query, self._client.select(query.text, count, fresh))
        return quads

    def _kept(self, text: str) -> Page | None:
        """Not one that the checksum could not vouch for."""
        with suppress(BrokenResults, ValueError):
            if body := self._cache.get(text):
                page = self._client.parse(body)
                if not any(isinstance(term, BlankNode | Triple) for row in page.rows for term in row):
                    return page
        return None

    def _is_current(self, query: QuadQuery, quads: list[Quad]) -> bool:
        with suppress(SourceError):  # not every server has MD5
            return checksum.on_server(self._client, self._server, query) == checksum.of(quads)
        return False

    def _quads(self, query: QuadQuery, rows: list[Row]) -> list[Quad]:
        quads = query.quads(rows, self._client.name)
        # Only literals may repeat: Virtuoso keeps "a" and "a"^^xsd:string apart, which are one term.
        if len(set(rows)) < len(rows):
            links = [quad for quad in quads if not isinstance(quad.object, Literal)]
            if len(set(links)) < len(links):
                raise SourceError(f"Cannot read {self._client.name}: it sends some rows in place of others.")
        return quads
