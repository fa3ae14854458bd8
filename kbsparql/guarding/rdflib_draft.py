"""Writes to an rdflib store that are not yet made, and the store as it would be with them."""

from collections.abc import Iterator
from typing import Any

import rdflib
from rdflib.plugins.stores.memory import Memory
from rdflib.store import Store

from kbsparql.store.rdflib_graph import Edit

_ALL = None, None, None


class Draft:
    """Graphs go by their identifiers, and None stands for all. graphs: whether each is to exist."""

    def __init__(self, store: Store) -> None:
        self._store, self._added = store, Memory()
        self._removed: dict[tuple[Any, Any], None] = {}
        self.graphs: dict[Any, bool] = {}

    def add(self, triple: Any, name: Any) -> None:
        if triple in rdflib.Graph(self._store, name):
            self._removed.pop((triple, name), None)
        else:
            self._added.add(triple, rdflib.Graph(self._added, name))
        if name in self.graphs:
            self.graphs[name] = True

    def remove(self, pattern: Any, name: Any) -> None:
        held = _found(self._store, pattern, name)
        self._removed.update(((triple, it), None) for triple, names in held for it in names)
        self._added.remove(pattern, name and rdflib.Graph(self._added, name))

    def triples(self, pattern: Any, name: Any) -> Iterator[tuple[Any, list[Any]]]:
        added = dict(_found(self._added, pattern, name))
        for triple, names in _found(self._store, pattern, name):
            if left := [it for it in names if (triple, it) not in self._removed] + added.pop(triple, []):
                yield triple, left
        yield from added.items()

    def names(self) -> list[Any]:
        graphs = (*self._store.contexts(), *self._added.contexts())
        exists = {graph.identifier: True for graph in graphs} | self.graphs
        return [name for name in exists if exists[name]]

    def count(self, name: Any) -> int:
        if name is None:
            return sum(1 for _ in self.triples(_ALL, None))
        held, added = (len(rdflib.Graph(store, name)) for store in (self._store, self._added))
        return held + added - sum(it == name for _, it in self._removed)

    def edits(self) -> list[Edit]:
        added = ((triple, it) for triple, names in _found(self._added, _ALL, None) for it in names)
        return [
            Edit(rdflib.Graph(self._store, name), triple, is_wanted)
            for pairs, is_wanted in ((self._removed, False), (added, True))
            for triple, name in pairs
        ]


def _found(store: Store, pattern: Any, name: Any) -> Iterator[tuple[Any, list[Any]]]:
    for triple, graphs in store.triples(pattern, name and rdflib.Graph(store, name)):
        yield triple, [name] if name else [graph.identifier for graph in graphs if graph is not None]
