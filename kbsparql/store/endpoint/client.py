"""Queries that give all their rows or raise, and updates."""

import hashlib
from collections.abc import Callable
from typing import Any

from kbsparql.errors import SourceError, WriteError
from kbsparql.store.endpoint import manners, results, syntax
from kbsparql.store.endpoint.address import Address
from kbsparql.store.endpoint.manners import Failure, PassingFailure
from kbsparql.store.endpoint.results import JSON, XML, Page, Row
from kbsparql.store.endpoint.transport import Transport, UnansweredUpdate
from kbsparql.store.remote.settings import Settings

PAGE_ROWS = 50_000
_DEEPEST_SPLIT = 5

Fetch = Callable[[str], Page]


class ChangedError(SourceError):
    def __init__(self, name: str) -> None:
        super().__init__(f"Cannot read {name}: its data changed during the read. Try again.")


class UnansweredError(WriteError):
    """An update that may yet take effect."""


class Client:
    """Queries are nested in others and paged, so they have no PREFIX, BASE or FROM, and a LIMIT only
    in a sub-select. Write their terms with `syntax`.

    Terms are as the server prints them. `Server` knows whether it rounds numbers, and whether
    a blank node has the same label in two replies.
    """

    def __init__(self, address: Address) -> None:
        self.name, self.settings = str(address), Settings.from_environment()
        self._transport = Transport(address, self.settings)
        # Keeps its blank nodes apart from those of other sources.
        self._scope = "e" + hashlib.sha256(self.name.encode()).hexdigest()[:8]

    @property
    def requests(self) -> int:
        """Sent so far, with retries."""
        return self._transport.requests

    @property
    def bytes(self) -> int:
        """Received so far, unpacked."""
        return self._transport.bytes

    @property
    def software(self) -> str:
        """What the server called itself in its last answer to a query."""
        return self._transport.server

    def select(self, query: str, count: int | None = None, fetch: Fetch | None = None) -> list[Row]:
        """Every row, in no particular order. Raises SourceError.

        A server may cut a result without saying so, so it is asked to count it too, unless `count` is known.
        fetch: gets one page, in place of `page`.
        """
        return self._complete(query, self.count(query) if count is None else count, fetch or self.page, "")

    def count(self, query: str) -> int:
        return int(self.row(f"SELECT (COUNT(*) AS ?rows) {{ {{ {query} }} }}")[0].value)

    def exists(self, pattern: str) -> bool:
        """Virtuoso does not answer ASK in the standard form."""
        return self.count(f"SELECT (1 AS ?found) {{ {pattern} }} LIMIT 1") > 0

    def row(self, query: str) -> Row:
        """The result of a query that always has one row."""
        rows = self.page(query).rows
        if len(rows) != 1:
            raise SourceError(f"Cannot read {self.name}: it gave {len(rows)} rows where there must be one.")
        return rows[0]

    def page(self, query: str, has_literals: bool = True, keep: Callable[[Any], None] | None = None) -> Page:
        """One whole reply, which the server's row cap may have shortened. `keep` is given its body.

        Virtuoso writes XML five times as fast as JSON, but ends a literal there at the first NUL.
        """
        accept = f"{JSON}, {XML};q=0.5" if has_literals else f"{XML}, {JSON};q=0.5"
        try:
            return manners.retrying(self.name, self.settings.retries)(self._page, query, accept, keep)
        except Failure as failure:
            raise SourceError(f"Cannot read {self.name}: {failure}.") from None

    def parse(self, body: Any) -> Page:
        return results.parse(body, self._scope)

    def update(self, text: str) -> None:
        """It may be sent twice, so that must do no harm. Raises WriteError."""
        try:
            manners.retrying(self.name, self.settings.retries)(self._transport.send, text, True, "*/*")
        except Failure as failure:
            kind = UnansweredError if isinstance(failure, UnansweredUpdate) else WriteError
            raise kind(f"Cannot write to {self.name}: {failure}.") from None

    def _page(self, query: str, accept: str, keep: Callable[[Any], None] | None) -> Page:
        reply = self._transport.send(query, False, accept)
        kind = reply.headers.get_content_type()
        if kind not in (JSON, XML, "application/json", "application/xml", "text/xml"):
            sent = "a web page" if "html" in kind else self._transport.quoted(kind)
            # At first it is more likely the wrong URL than a passing notice.
            failure = PassingFailure if self.requests > 1 else Failure
            raise failure(f"it answered with {sent}, not with SPARQL results in JSON or XML")
        try:
            page = self.parse(reply.body)
        except results.BrokenResults:
            raise PassingFailure("its results are cut short or malformed") from None
        except ValueError as error:
            raise Failure(f"its results are invalid: {self._transport.quoted(str(error))}") from None
        if keep:
            keep(reply.body)
        return page

    def _complete(self, query: str, count: int, fetch: Fetch, bucket: str) -> list[Row]:
        if not count:
            return []
        first = fetch(_paged(query, 0))
        if (rows := _by_offset(query, count, first.rows, fetch)) is not None:
            return rows
        if self.count(query) != count:
            raise ChangedError(self.name)
        if len(bucket) < _DEEPEST_SPLIT:
            # Pages need not have one order, and sorting is slow or refused. So split the rows by hash.
            rows = []
            digit = f"SUBSTR({syntax.digest('?' + name for name in first.variables)}, {len(bucket) + 1}, 1)"
            for value in "0123456789abcdef":
                part = f'SELECT {_listed(first)} {{ {{ {query} }} FILTER({digit} = "{value}") }}'
                rows += self._complete(part, self.count(part), fetch, bucket + value)
            if len(rows) == count:
                return rows
        raise SourceError(
            f"Cannot read {self.name}: the rows that it sends do not match its own count of them."
        )


def _listed(page: Page) -> str:
    return " ".join("?" + name for name in page.variables)


def _paged(query: str, offset: int) -> str:
    return f"{query} LIMIT {PAGE_ROWS} OFFSET {offset}"


def _by_offset(query: str, count: int, first: list[Row], fetch: Fetch) -> list[Row] | None:
    """None unless the pages join up to `count` different rows."""
    if len(first) == count:
        return first
    rows = list(first)
    while 0 < len(rows) < count:
        # Each page repeats the last row, which shows whether the rows have shifted meanwhile.
        more = fetch(_paged(query, len(rows) - 1)).rows
        if len(more) < 2 or more[0] != rows[-1]:
            return None
        rows += more[1:]
    return rows if len(rows) == count == len(set(rows)) else None
