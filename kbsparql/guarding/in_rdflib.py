"""A guarded rdflib Graph or Dataset."""

import functools
from typing import Any

import rdflib

from kbsparql.guarding.guard import Guard
from kbsparql.guarding.rdflib_store import Front


def _equipped(graph: Any, front: Front) -> Any:
    """The store in front would check these methods' writes anyway, but one by one.

    They are set on the object, since rdflib's updates take any subclass of Graph for a Dataset.
    """
    graph.guard, graph.as_one_change = front.guard, front.as_one_change
    for name in "parse", "update", "set":
        setattr(graph, name, front.as_one_change()(getattr(graph, name)))
    return graph


def _part(like: rdflib.Graph, front: Front, name: Any, base: str | None = None) -> Any:
    return _equipped(rdflib.Graph(front, name, like.namespace_manager, base), front)


class GuardedDataset(rdflib.Dataset):
    def __init__(self, front: Front, dataset: rdflib.Dataset) -> None:
        super().__init__(front, dataset.default_union)
        self._front, self.namespace_manager = front, dataset.namespace_manager
        default = dataset.default_graph
        self.default_graph = self.get_context(default.identifier, base=default.base)

    def get_context(self, identifier: Any, quoted: bool = False, base: str | None = None) -> Any:
        return _part(self, self._front, identifier, base)

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]
        """Also takes triples, which rdflib 7.6 hands it for INSERT DATA and then fails on."""
        return super().__iadd__((*row, self.default_graph)[:4] for row in other)


def guarded(graph: rdflib.Graph, guard: Guard) -> Any:
    front = Front(graph, guard, functools.partial(_part, graph))
    if isinstance(graph, rdflib.Dataset):
        return _equipped(GuardedDataset(front, graph), front)
    return _part(graph, front, graph.identifier, graph.base)
