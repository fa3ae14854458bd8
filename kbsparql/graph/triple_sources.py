"""Triples to score or test on, from a file, a store or a list."""

import logging
from collections.abc import Container, Iterator
from typing import Any

from pyoxigraph import BlankNode, Literal

from kbsparql.graph.triples import Candidate, TripleLike, as_candidate
from kbsparql.store.endpoint.address import is_endpoint
from kbsparql.store.opening import is_frame, is_path, is_store_object, open_store
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.read_options import DEFAULTS, ReadOptions
from kbsparql.store.source import Source
from kbsparql.store.table import Table


def is_source(given: Any) -> bool:
    return is_path(given) or is_endpoint(given) or is_store_object(given) or is_frame(given)


def are_sources(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(map(is_source, given))


def _links_in(source: Source, is_document: bool, valued: Container[str]) -> Iterator[Candidate]:
    """A document's blank nodes are its own, so they must match none of the model's."""
    literals = 0
    for quad in source.facts():
        if isinstance(quad.object, Literal) and quad.predicate.value not in valued:
            literals += 1
            continue
        subject, object = (
            BlankNode() if is_document and isinstance(end, BlankNode) else end
            for end in (quad.subject, quad.object)
        )
        yield Candidate((subject, quad.predicate, object))
    if literals:
        logging.getLogger(__name__).info(
            f"{literals:,} triple(s) in {source.name} have a literal value, so they are no links."
        )


def candidates_in(
    given: Any, options: ReadOptions = DEFAULTS, valued: Container[str] = ()
) -> Iterator[Candidate]:
    """A table's cells stay text, so they may name terms in any way that the command line takes.

    valued: the predicates whose literals are links.
    """
    if not is_source(given):
        return map(as_candidate, given)
    if isinstance(store := open_store(given, 0, options), Table):
        return (
            Candidate((s, p, o), number, store.place(line)) for line, (s, p, o), number in store.scored_rows()
        )
    return _links_in(Source(given, fetch=options.fetch), isinstance(store, RdfFile), valued)


def triples_in(
    given: Any, options: ReadOptions = DEFAULTS, valued: Container[str] = ()
) -> Iterator[TripleLike]:
    return (candidate.triple for candidate in candidates_in(given, options, valued))
