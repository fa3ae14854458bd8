"""Triples that are proposed for a graph, whose terms may be new to it."""

import functools
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.core.arrays import NOBODY
from kbsparql.errors import KbsparqlError, UsageError
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.triple_sources import are_sources, is_source
from kbsparql.graph.triples import Candidate, as_candidate
from kbsparql.once import built_once
from kbsparql.options import DEFAULT_BASE
from kbsparql.store import literals, table_cells
from kbsparql.store.opening import is_store_object
from kbsparql.store.read_options import ReadOptions
from kbsparql.store.source import Source
from kbsparql.store.table import Table
from kbsparql.store.text import ContentError


class _Reader:
    """Takes text as the command line does. What names nothing in the graph is new, as in a source's table."""

    def __init__(self, graph: RawGraph, snapshot: Callable[[], Snapshot], base: str | None) -> None:
        self._graph, self._snapshot = graph, functools.cache(snapshot)
        self._base = graph.id_base or base or DEFAULT_BASE
        self.new_ids: dict[str, None] = {}
        self._takes_literals = functools.cache(self._has_only_literals)
        self._named = functools.cache(self._term)

    def triple(self, candidate: Candidate, number: int) -> Triple:
        subject, predicate, object = candidate.triple
        try:
            parts: Any = [self._node(subject, "entity", number), self._node(predicate, "predicate", number)]
            if isinstance(parts[0], Literal | Triple) or not isinstance(parts[1], NamedNode):
                raise UsageError(f"{subject} {predicate} cannot be the subject and predicate of a triple.")
            is_value = _is_text(object) and self._takes_literals(parts[1].value)
            return Triple(
                parts[0],
                parts[1],
                self._value(str(object)) if is_value else self._node(object, "entity", number),
            )
        except KbsparqlError as error:
            raise type(error)(f"{candidate.place}: {error}" if candidate.place else error) from None
        except (ContentError, ValueError) as error:
            raise UsageError(f"{candidate.place or candidate.triple}: {error}.") from None

    def _node(self, given: Any, kind: str, number: int) -> Any:
        if isinstance(given, NamedNode | BlankNode | Literal | Triple):
            return given
        if not isinstance(given, str):
            raise UsageError(f"A term is a string, a pyoxigraph term or an rdflib term, not {given!r}.")
        if not _is_text(given):
            return terms.from_rdflib(given)  # type: ignore[arg-type]
        if given.startswith("_:") and self._graph.number(terms.iri_of_id(given, self._base)) == NOBODY:
            return _own(table_cells.blank_node(given, number))
        return self._named(str(given), kind)

    def _term(self, text: str, kind: str) -> terms.Node:
        snapshot = self._snapshot()
        names = snapshot.names
        # Exact names first: the model may lack a term that the graph has.
        for key in names.readings(text):
            if self._graph.number(key) != NOBODY and not key.startswith(terms.LITERAL_START):
                return terms.node_of(key)
        if (number := names.find(text, kind)) != NOBODY:
            return names.entity_term(number) if kind == "entity" else names.predicate_term(number)
        if kind == "predicate" and (number := names.find(text, "attribute")) != NOBODY:
            return NamedNode(snapshot.attributes.keys[number])
        if text.startswith('"') and (literal := literals.typed(text, names.prefixes)) is not None:
            return literal
        prefix, colon, local = text.partition(":")
        if colon and prefix in (self._graph.prefixes if self._graph.id_base else names.prefixes):
            iri = names.prefixes[prefix] + re.sub(r"\\(.)", r"\1", local)
            if terms.is_iri(iri):
                return NamedNode(iri)
        node = table_cells.node(text, self._base)
        if self._graph.id_base is None and node.value == terms.iri_of_id(text, self._base):
            self.new_ids[text] = None
        return node

    def _has_only_literals(self, predicate: str) -> bool:
        graph = self._graph
        objects = graph.rows[graph.rows[:, 1] == graph.number(predicate), 2]
        return (
            bool(np.all(graph.is_literal[objects])) if len(objects) else predicate in terms.LABEL_PREDICATES
        )

    def _value(self, text: str) -> terms.Node:
        """A table loses the quotes of a literal, so a value that the graph has comes first."""
        if text.startswith(("<", "_:")) and (text.endswith(">") or text[0] == "_") and " " not in text:
            return self._node(text, "entity", 0)
        if self._graph.number(str(Literal(text))) != NOBODY:
            return Literal(text)
        typed = literals.typed(text, terms.WELL_KNOWN_PREFIXES | self._graph.prefixes)
        return self._values.get(text) or typed or Literal(text)

    @built_once
    def _values(self) -> dict[str, Literal]:
        return {literal.value: literal for literal in self._graph.literals.values()}


def _is_text(given: Any) -> bool:
    return isinstance(given, str) and not type(given).__module__.startswith("rdflib")


def _own(term: Any) -> Any:
    """A document's blank nodes must match none of the graph's."""
    if isinstance(term, Triple):
        return Triple(*map(_own, term))
    return BlankNode(f"new-{term.value}") if isinstance(term, BlankNode) else term


def _in_sources(given: list[Any], reader: _Reader, options: ReadOptions) -> Iterator[Triple]:
    def opened(items: list[Any]) -> Source:
        return Source(items, (), options.base, options.id_base, header=options.header, fetch=options.fetch)

    documents = []
    for number, (item, store) in enumerate(zip(given, opened(given).stores, strict=True)):
        if isinstance(store, Table):
            for line, (s, p, o), _ in store.scored_rows():
                yield reader.triple(Candidate((s, p, o), None, store.place(line)), number)
        elif is_store_object(item):
            yield from (quad.triple for quad in opened([item]).facts())
        else:
            documents.append(item)
    if documents:
        yield from (_own(quad.triple) for quad in opened(documents).facts())


def _is_one_triple(given: Any) -> bool:
    is_three = isinstance(given, list | tuple) and len(given) == 3
    return is_three and all(isinstance(it, str) and not os.path.lexists(it) for it in given)


def additions(
    given: Any, graph: RawGraph, snapshot: Callable[[], Snapshot], options: ReadOptions
) -> list[Triple]:
    """given: a source, a list of them, or a list of triples. snapshot: called only to look text up."""
    if _is_one_triple(given):  # as sources, its IRIs would be asked as endpoints
        raise UsageError("Expected a list of triples, or of files that exist. Put a single triple in a list.")
    reader = _Reader(graph, snapshot, options.base)
    if is_source(given) or (are_sources(given) and given):
        found = _in_sources([given] if is_source(given) else list(given), reader, options)
    elif isinstance(given, Iterable) and not isinstance(given, Triple | Quad):
        facts = (it for it in given if not (isinstance(it, Quad) and terms.is_ours(it.graph_name)))
        found = (reader.triple(as_candidate(it), 0) for it in facts)
    else:
        raise UsageError(f"A change is a source or a list of triples, not a {type(given).__name__}.")
    triples = [triple for triple in found if not terms.is_ours(triple.subject)]
    if reader.new_ids:
        logging.getLogger(__name__).warning(
            f"{len(reader.new_ids):,} name(s) in the change, such as {next(iter(reader.new_ids))!r}, are no "
            "IRI and no label in the graph. They are taken as new."
        )
    return triples
