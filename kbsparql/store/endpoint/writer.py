"""Changing an endpoint so that the change is whole, or counts for nothing."""

import itertools
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from time import sleep
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.errors import KbsparqlError, WriteError
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint import journal, syntax, updates
from kbsparql.store.endpoint.client import Client, UnansweredError
from kbsparql.store.endpoint.difference import Difference, by_value
from kbsparql.store.endpoint.journal import Journal
from kbsparql.store.endpoint.server import FLOATING, Server
lazy from kbsparql.parallel import progress

log = logging.getLogger(__name__)

SILENCE_SECONDS = 10.0
"""After so long without a sign of life, a writer is taken to be gone."""

_TRANSACTION_SIZE = 30_000_000  # characters. Encoded they may triple, and Oxigraph takes 128 MiB.


class _OvertakenError(WriteError):
    """Another writer is taking this change back."""


def _shown(label: str, operations: list[str]) -> Iterable[str]:
    return progress(label, items=operations)


def _has_blank_node(term: object) -> bool:
    return isinstance(term, BlankNode) or (
        isinstance(term, Quad | Triple) and any(map(_has_blank_node, term))
    )


def _is_nan(quad: Quad) -> bool:
    value = quad.object
    return isinstance(value, Literal) and value.value == "NaN" and value.datatype in FLOATING


class Writer:
    """about: the server's present quads of some subjects."""

    def __init__(
        self, client: Client, server: Server, about: Callable[[Collection[NamedNode]], Iterator[Quad]]
    ) -> None:
        self._client, self._server, self._about = client, server, about
        self._refusal = f"Cannot write to {client.name}"

    def check_access(self) -> None:
        """An update that changes nothing, so that missing rights show before any work is done."""
        self._client.update(f"DELETE DATA {{ GRAPH {kb.JOURNAL_GRAPH} {{ {kb.JOURNAL_GRAPH} a {kb.RUN} }} }}")

    def recover(self) -> list[Journal]:
        """Take back the changes that were interrupted, and return them."""
        if not (before := journal.size(self._client)):
            return []
        log.info(f"{self._client.name} holds an unfinished change. Waiting to see if it is still being made.")
        sleep(SILENCE_SECONDS)
        if journal.size(self._client) != before:
            raise self.busy()
        found = journal.read(self._client)
        for left in found:
            self._take_back(left)
            self._discard(left)
        if undone := [left for left in found if left.difference]:
            log.warning(f"An interrupted change to {self._client.name} was taken back.")
        return undone

    def change(self, remove: Sequence[Quad], add: Sequence[Quad]) -> None:
        self._check_fit([*remove, *add])
        before = list(self._present([*remove, *add]))
        difference = Difference.made_by(remove, self._showing_anew(add, remove, before), before)
        if not difference.quads:
            return
        operations = self._operations(difference)
        if self._server.is_oxigraph and sum(map(len, operations)) < _TRANSACTION_SIZE:
            self._in_one_request(difference, operations)
        else:
            self._with_journal(difference, operations, before)
        with suppress(KbsparqlError):  # the change is whole, and an empty graph does no harm
            self._drop_emptied(difference)

    def _showing_anew(
        self, add: Sequence[Quad], remove: Sequence[Quad], before: list[Quad]
    ) -> Sequence[Quad]:
        """A default graph that is the union already has what stays in a named one."""
        staying = by_value(before).keys() - by_value(remove).keys()
        shown = {quad.triple for quad in staying if not terms.is_ours(quad.graph_name)}
        new = [
            quad
            for key, quad in by_value(add).items()
            if key in staying or not (isinstance(key.graph_name, DefaultGraph) and key.triple in shown)
        ]
        return new if len(new) < len(add) and self._server.default_is_union() else add

    def _check_fit(self, quads: list[Quad]) -> None:
        if blank := next(filter(_has_blank_node, quads), None):
            raise WriteError(f"{self._refusal}: an update cannot name a server's blank nodes, as in {blank}.")
        if self._server.is_virtuoso and any(isinstance(quad.graph_name, DefaultGraph) for quad in quads):
            raise WriteError(
                f"{self._refusal}: it has no default graph. Name a graph, with GRAPH in an update "
                "or with --into-graph in a review."
            )
        if self._server.is_virtuoso and (odd := next(filter(_is_nan, quads), None)):
            raise WriteError(f"{self._refusal}: it cannot reliably store or delete NaN, as in {odd}.")

    def busy(self) -> WriteError:
        return WriteError(f"{self._refusal}: another kbsparql is writing to it. Try again when that is done.")

    def _present(self, quads: list[Quad], entry: Journal | None = None) -> Iterator[Quad]:
        subjects: list[Any] = list({quad.subject for quad in quads})
        for number, batch in enumerate(itertools.batched(subjects, syntax.VALUES_PER_QUERY, strict=False)):
            if entry and number:
                self._client.update(entry.step())
            yield from self._about(batch)

    def _operations(self, difference: Difference) -> list[str]:
        return list(updates.operations(difference, both_strings=self._server.is_virtuoso))

    def _verify(self, difference: Difference, entry: Journal | None = None) -> None:
        """A login page says 200 too, and a server may round or drop what it cannot hold."""
        if fault := next(difference.unmet(self._present(difference.quads, entry)), None):
            raise WriteError(f"{self._refusal}: it took the update, but {fault[:500]}.")

    def _in_one_request(self, difference: Difference, operations: list[str]) -> None:
        try:
            self._client.update(";\n".join(operations))
        except WriteError as error:
            # Perhaps only the answer was lost.
            try:
                is_made = not any(difference.unmet(self._present(difference.quads)))
            except KbsparqlError:
                raise _uncertain(error) from None
            if not is_made:
                raise (_uncertain(error) if isinstance(error, UnansweredError) else error) from None
            return
        try:
            self._verify(difference)
        except WriteError:
            self._client.update(
                ";\n".join(self._operations(Difference(difference.added, difference.removed)))
            )
            raise
        except KbsparqlError as error:
            raise _uncertain(error) from None

    def _with_journal(self, difference: Difference, operations: list[str], before: list[Quad]) -> None:
        entry, has_begun = Journal.new(difference), False
        try:
            for operation in entry.opening():
                self._client.update(operation)
            if (opened := journal.open_nodes(self._client)) != {entry.node}:
                unseen = WriteError(f"{self._refusal}: it took an update, but its queries do not show it.")
                raise self.busy() if entry.node in opened else unseen
            has_begun = True
            self._apply(entry, operations, difference)
        except KbsparqlError as error:
            # An unanswered update could land after its own undoing.
            if not isinstance(error, UnansweredError | _OvertakenError):
                with suppress(KbsparqlError):
                    if has_begun:
                        self._take_back(entry, before)
                    has_begun = False
                    self._discard(entry)
            is_left = has_begun and not isinstance(error, _OvertakenError)
            outcome = f"The change is unfinished. {entry.advice}" if is_left else "Nothing has changed."
            raise WriteError(f"{error} {outcome}") from None
        try:
            self._client.update(entry.closing())
            if entry.node in journal.open_nodes(self._client):
                raise WriteError(f"{self._refusal}: it took the last update, but does not show it.")
        except KbsparqlError as error:
            raise _uncertain(error) from None
        with suppress(KbsparqlError):  # the next writer erases it
            self._erase(entry)

    def _apply(self, entry: Journal, operations: list[str], difference: Difference) -> None:
        for operation in _shown("Writing", operations):
            self._client.update(f"{operation};\n{entry.step()}")
            self._check_not_overtaken(entry)
        self._verify(difference, entry)
        self._check_not_overtaken(entry)

    def _check_not_overtaken(self, entry: Journal) -> None:
        if not journal.is_untouched(self._client, entry):
            raise _OvertakenError(f"{self._refusal}: another kbsparql has taken this change back.")

    def _take_back(self, entry: Journal, before: list[Quad] | None = None) -> None:
        if entry.difference:
            self._client.update(entry.revoking())
            inverse = entry.difference.undoing(list(self._present(entry.difference.quads, entry)), before)
            for operation in _shown("Taking back", self._operations(inverse)):
                self._client.update(f"{operation};\n{entry.step()}")
            self._verify(inverse, entry)
            self._drop_emptied(inverse)

    def _discard(self, entry: Journal) -> None:
        self._client.update(entry.closing())
        self._erase(entry)

    def _erase(self, entry: Journal) -> None:
        self._client.update(entry.erasing())
        self._drop_if_empty(kb.JOURNAL_GRAPH)

    def _drop_emptied(self, difference: Difference) -> None:
        """Only our own graphs: a user may be adding to theirs at this moment."""
        for graph in {quad.graph_name for quad in difference.removed}:
            if terms.is_ours(graph):
                self._drop_if_empty(graph)

    def _drop_if_empty(self, graph: object) -> None:
        if not self._server.is_virtuoso and not self._client.exists(f"GRAPH {graph} {{ ?s ?p ?o }}"):
            self._client.update(f"DROP SILENT GRAPH {graph}")


def _uncertain(error: Exception) -> WriteError:
    return WriteError(f"{error} The change was made either whole or not at all: look before you repeat it.")
