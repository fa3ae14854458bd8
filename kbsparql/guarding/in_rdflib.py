"""A guarded rdflib Graph or Dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rdflib

from kbsparql.guarding.guard import Guard
from kbsparql.guarding.rdflib_store import Front


class _InOneChange(rdflib.Graph):
    """The store in front would check these methods' writes anyway, but one by one."""

    _front: Front

    @property
    def guard(self) -> Guard:
        return self._front.guard

    @contextmanager
    def as_one_change(self) -> Iterator[None]:
        """This thread's writes are checked and made together when the block ends. Its reads see them."""
        with self._front.drafting():
            yield

    def parse(self, *arguments: Any, **options: Any) -> Any:
        with self.as_one_change():
            return super().parse(*arguments, **options)

    def update(self, *arguments: Any, **options: Any) -> None:
        with self.as_one_change():
            super().update(*arguments, **options)

    def set(self, triple: Any) -> Any:
        with self.as_one_change():
            return super().set(triple)

    def __isub__(self, other: Any) -> Any:  # type: ignore[misc]
        with self.as_one_change():
            return super().__isub__(other)


class GuardedGraph(_InOneChange):
    def __init__(self, front: Front, identifier: Any, **options: Any) -> None:
        super().__init__(front, identifier, **options)
        self._front = front


class GuardedDataset(_InOneChange, rdflib.Dataset):
    def __init__(self, front: Front, dataset: rdflib.Dataset) -> None:
        rdflib.Dataset.__init__(self, front, dataset.default_union)
        self._front, self.namespace_manager = front, dataset.namespace_manager
        default = dataset.default_graph
        self.default_graph = self.get_context(default.identifier, base=default.base)

    def get_context(self, identifier: Any, quoted: bool = False, base: str | None = None) -> GuardedGraph:
        return GuardedGraph(self._front, identifier, namespace_manager=self.namespace_manager, base=base)


def guarded(graph: rdflib.Graph, guard: Guard) -> GuardedGraph | GuardedDataset:
    def part(front: Front, name: Any) -> GuardedGraph:
        return GuardedGraph(front, name, namespace_manager=graph.namespace_manager, base=graph.base)

    front = Front(graph, guard, part)
    return (
        GuardedDataset(front, graph) if isinstance(graph, rdflib.Dataset) else part(front, graph.identifier)
    )
