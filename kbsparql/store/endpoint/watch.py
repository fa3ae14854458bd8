"""Telling cheaply whether an endpoint has changed. SPARQL has no way to ask."""

import time
from collections import Counter
from collections.abc import Collection, Hashable

from pyoxigraph import DefaultGraph, NamedNode

from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint import download
from kbsparql.store.endpoint.client import Client
from kbsparql.store.endpoint.scope import Scope
from kbsparql.store.endpoint.server import Server

_CHEAP_TO_COUNT = 100_000
_RECOUNT_SECONDS = 30
_RECORDS = f"""SELECT (COUNT(*) AS ?records) (MAX(STR(?time)) AS ?last) {{
    {{ GRAPH ?g {{ ?s a {kb.RUN} ; {kb.ENDED_AT} ?time }} }} UNION
    {{ GRAPH ?g {{ ?s a {kb.REVIEW} ; {kb.DECIDED_AT} ?time }} }} }}"""

_writes: Counter[str] = Counter()
"""By endpoint, since a Connection and its `undo` each open their own."""


class Watch:
    def __init__(self, client: Client, server: Server, graphs: Collection[NamedNode | DefaultGraph]) -> None:
        self._client, self._server = client, server
        named = tuple(sorted((graph for graph in graphs if isinstance(graph, NamedNode)), key=str))
        self._named = named if named and len(named) == len(graphs) else None
        self._last: tuple[int, int, Hashable] | None = None
        self._trusted_until = 0.0

    def note_write(self) -> None:
        _writes[self._client.name] += 1

    def version(self) -> Hashable:
        """Changes with this process's writes, the number of triples, and the runs and reviews.

        So it misses others' edits that keep the count. A large endpoint is not counted at every call.
        """
        writes = _writes[self._client.name]
        if self._last is None or self._last[0] != writes or time.monotonic() >= self._trusted_until:
            has_default = self._named is None and not self._server.is_virtuoso
            count = download.size(self._client, Scope(self._named, (kb.JOURNAL_GRAPH,), has_default, False))
            self._last = writes, count, self._client.row(_RECORDS)
            self._trusted_until = time.monotonic() + (_RECOUNT_SECONDS if count > _CHEAP_TO_COUNT else 0)
        return self._last
