"""Oxigraph, evaluating property paths over numbered links."""

import threading
from collections.abc import Iterable, Sequence

import pyoxigraph
from pyoxigraph import NamedNode, Quad, QueryResultsFormat

from kbsparql.store.property_path import Predicate, PropertyPath, renamed, sparql


def _quad(link: Sequence[int]) -> Quad:
    subject, predicate, object = link
    return Quad(NamedNode(f"e:{subject}"), NamedNode(f"p:{predicate}"), NamedNode(f"e:{object}"))


def pattern_of(path: PropertyPath) -> str:
    """What `PathStore.reached` takes."""
    numbered = renamed(path, lambda predicate, _: Predicate(f"<p:{predicate.number}>"))
    # Under `?` a sequence is followed from its start, and not planned as a join of whole relations.
    return f"({sparql(numbered)})?"


class PathStore:
    """A private store in memory, so that hiding a link never touches the user's. Safe for threads."""

    def __init__(self, links: Iterable[Sequence[int]]) -> None:
        self._store, self._lock = pyoxigraph.Store(), threading.Lock()
        self._store.extend(map(_quad, links))

    def reached(self, source: int, pattern: str, without: Sequence[int] | None, most: int) -> list[int]:
        """Up to `most` entities other than the source, sorted. `without` is a link to hide."""
        query = f"SELECT DISTINCT ?o {{ <e:{source}> {pattern} ?o }} LIMIT {most + 1}"
        with self._lock:
            hidden = [_quad(without)] if without and _quad(without) in self._store else []
            try:
                for quad in hidden:
                    self._store.remove(quad)
                table = self._store.query(query).serialize(format=QueryResultsFormat.CSV)  # type: ignore[arg-type]
            finally:
                self._store.extend(hidden)
        entities = map(int, (table or b"").replace(b"e:", b"").split()[1:])
        return sorted(entity for entity in entities if entity != source)[:most]
