"""Triples to score or test on, from a file, a store or a list."""

from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import Quad, Triple

from kbsparql.errors import UsageError
from kbsparql.store.opening import is_path, is_store_object, open_store
from kbsparql.store.source import Source
from kbsparql.store.table_file import TableFile
from kbsparql.terms import TermLike

TripleLike = tuple[TermLike, TermLike, TermLike]


def triples_in(given: Any) -> Iterator[TripleLike]:
    """A table's cells stay text, so they may name terms in any way that the command line takes."""
    if is_path(given) and isinstance(store := open_store(given), TableFile):
        items: Iterable[Any] = store.rows()
    elif is_path(given) or is_store_object(given):
        items = Source(given).facts()
    else:
        items = given
    for item in items:
        if isinstance(item, Quad | Triple) or hasattr(item, "confidence"):
            yield item.subject, item.predicate, item.object
        elif isinstance(item, str) or not hasattr(item, "__len__") or len(item) != 3:
            raise UsageError(f"Expected a list of (subject, predicate, object), but it holds {item!r}.")
        else:
            yield item[0], item[1], item[2]
