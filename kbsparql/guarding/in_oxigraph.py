"""A guarded `pyoxigraph.Store`."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyoxigraph
from pyoxigraph import NamedNode, Quad

from kbsparql.guarding.guard import Guard
from kbsparql.parallel import Workers
from kbsparql.store.change import Change, canonical_quads
from kbsparql.store.draft import change_of
from kbsparql.store.operations import operations_of
from kbsparql.store.quads import DEFAULT, Graph, in_graph
from kbsparql.store.union import NoUnion

_HARMLESS = frozenset(
    {"query", "quads_for_pattern", "named_graphs", "contains_named_graph", "dump", "backup"}
    | {"flush", "optimize", "add_graph"}
)
"""These change no triple. Any method that a later pyoxigraph brings is refused."""


class GuardedStore:
    """Has the methods of `pyoxigraph.Store`. Each call that writes is one change."""

    def __init__(self, store: pyoxigraph.Store, guard: Guard) -> None:
        self._store, self.guard = store, guard

    def __getattr__(self, name: str) -> Any:
        if name not in _HARMLESS:
            raise AttributeError(f"A guarded store has no {name!r}.")
        return getattr(self._store, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_HARMLESS]

    def __iter__(self) -> Iterator[Quad]:
        return iter(self._store)

    def __len__(self) -> int:
        return len(self._store)

    def __bool__(self) -> bool:
        return bool(self._store)

    def __contains__(self, quad: Quad) -> bool:
        return quad in self._store

    def __str__(self) -> str:
        return str(self._store)

    def add(self, quad: Quad) -> None:
        self.extend([quad])

    def extend(self, quads: Iterable[Quad]) -> None:
        given = list(quads)
        for wrong in (quad for quad in given if not isinstance(quad, Quad)):
            raise TypeError(f"Expected a Quad, not a {type(wrong).__name__}.")
        distinct = dict.fromkeys(canonical_quads(given))
        with self.guard._turn:
            self.guard._submit(Change([], [quad for quad in distinct if quad not in self._store]))

    bulk_extend = extend

    def load(self, input: Any = None, format: Any = None, *, to_graph: Any = None, **options: Any) -> None:
        quads = pyoxigraph.parse(input, format, rename_blank_nodes=True, **options)
        target = DEFAULT if to_graph is None else to_graph
        self.extend(in_graph(it.triple, target) if it.graph_name == DEFAULT else it for it in quads)

    bulk_load = load

    def update(
        self,
        update: str,
        *,
        base_iri: str | None = None,
        prefixes: dict[str, str] | None = None,
        custom_functions: dict[NamedNode, Any] | None = None,
        custom_aggregate_functions: dict[NamedNode, Any] | None = None,
    ) -> None:
        text = update if base_iri is None else f"BASE {NamedNode(base_iri)} {update}"
        operations = operations_of(text, prefixes or {})
        options = {"custom_aggregate_functions": custom_aggregate_functions}

        def draft() -> Change:
            return change_of(operations, NoUnion(self._store), custom_functions or {}, math.inf, **options)

        with self.guard._turn:
            if custom_functions or custom_aggregate_functions:
                with Workers(1) as workers:  # in a function on this thread, Oxigraph would swallow Ctrl-C
                    change = workers.run(draft)
            else:
                change = draft()
            self.guard._submit(change)

    def _remove(self, quads: Callable[[], Iterable[Quad]], remove: Callable[[], None]) -> None:
        """No removal is refused, so the store may do it in its own way."""
        with self.guard._turn:
            self.guard._submit(Change(list(quads()), []), lambda _: remove())

    def remove(self, quad: Quad) -> None:
        store = self._store
        self._remove(lambda: canonical_quads([quad] if quad in store else []), lambda: store.remove(quad))

    def clear_graph(self, graph_name: Graph) -> None:
        self._remove(lambda: self._quads_in(graph_name), lambda: self._store.clear_graph(graph_name))

    def remove_graph(self, graph_name: Graph) -> None:
        self._remove(lambda: self._quads_in(graph_name), lambda: self._store.remove_graph(graph_name))

    def clear(self) -> None:
        self._remove(lambda: self._store, self._store.clear)

    def _quads_in(self, graph: Graph) -> Iterator[Quad]:
        return self._store.quads_for_pattern(None, None, None, graph)
