"""Triples to score or test on, from a file, a store or a list."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import BlankNode, Literal, Quad, Triple

from kbsparql.errors import UsageError
from kbsparql.store.opening import is_path, is_store_object, open_store
from kbsparql.store.rdf_file import RdfFile
from kbsparql.store.source import Source
from kbsparql.store.table_file import TableFile
from kbsparql.terms import TermLike

TripleLike = tuple[TermLike, TermLike, TermLike]


def _links_in(source: Source, is_document: bool) -> Iterator[TripleLike]:
    """A document's blank nodes are its own, so they must match none of the model's."""
    literals = 0
    for quad in source.facts():
        if isinstance(quad.object, Literal):
            literals += 1
            continue
        subject, object = (
            BlankNode() if is_document and isinstance(end, BlankNode) else end
            for end in (quad.subject, quad.object)
        )
        yield subject, quad.predicate, object
    if literals:
        logging.getLogger(__name__).info(
            f"{literals:,} triple(s) in {source.name} have a literal value, so they are no links."
        )


def triples_in(given: Any) -> Iterator[TripleLike]:
    """A table's cells stay text, so they may name terms in any way that the command line takes."""
    if is_path(given) and isinstance(store := open_store(given), TableFile):
        items: Iterable[Any] = store.rows(ignored=("confidence", "evidence", "id"))
    elif is_path(given) or is_store_object(given):
        items = _links_in(Source(given), is_path(given) and isinstance(store, RdfFile))
    else:
        items = given
    for item in items:
        if isinstance(item, Quad | Triple) or hasattr(item, "confidence"):
            yield item.subject, item.predicate, item.object
        elif isinstance(item, str | dict | set) or not hasattr(item, "__len__") or len(item) != 3:
            raise UsageError(f"Expected a list of (subject, predicate, object), but it holds {item!r}.")
        else:
            yield item[0], item[1], item[2]
