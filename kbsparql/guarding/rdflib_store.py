"""An rdflib store in front of the user's, through which every write of a guarded graph must pass."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import rdflib
from rdflib.store import Store

from kbsparql.errors import WriteError
from kbsparql.guarding.guard import Guard
from kbsparql.guarding.rdflib_draft import Draft
from kbsparql.store.change import Change
from kbsparql.store.rdflib_graph import Edit, RdflibGraph, edit

_PASSED_ON = "bind", "prefix", "namespace", "namespaces", "commit", "close", "gc"


class _Mine(threading.local):
    draft: Draft | None = None


def _name(graph: Any) -> Any:
    """A Dataset stands for its default graph."""
    return getattr(getattr(graph, "default_graph", graph), "identifier", graph)


class Front(Store):
    """It has no `update`, so rdflib runs one by `add` and `remove`. guarded: makes a graph on this store."""

    def __init__(self, graph: rdflib.Graph, guard: Guard, guarded: Callable[[Front, Any], Any]) -> None:
        super().__init__()
        self._behind, self._adapter, self._mine = graph.store, RdflibGraph(graph), _Mine()
        self.guard, self._guarded = guard, guarded
        for name in *_PASSED_ON, "context_aware", "formula_aware", "graph_aware":
            setattr(self, name, getattr(self._behind, name))

    @contextmanager
    def _drafting(self) -> Iterator[Draft]:
        """The draft is submitted when the outermost block ends without an error."""
        if self._mine.draft:
            yield self._mine.draft
            return
        with self.guard._turn:
            draft = self._mine.draft = Draft(self._behind)
            try:
                yield draft
            finally:
                self._mine.draft = None
            self._submit(draft)

    @contextmanager
    def as_one_change(self) -> Iterator[None]:
        """This thread's writes are checked and made together when the block ends. Its reads see them."""
        with self._drafting():
            yield

    def _submit(self, draft: Draft) -> None:
        edits = draft.edits()
        own = [it for it in edits if self._adapter.covers(it.graph)]
        spelt: dict[tuple[Any, bool], list[Edit]] = defaultdict(list)
        for it, quad in zip(own, self._adapter.quads_of(own), strict=True):
            spelt[quad, it.is_wanted].append(it)

        def as_given(change: Change) -> Iterator[Edit]:
            for quad in change.removed:
                yield from spelt.get((quad, False)) or self._adapter.edits([quad], [])
            for quad in change.added:
                yield from spelt.get((quad, True)) or self._adapter.edits([], [quad])
            yield from (it for it in edits if not self._adapter.covers(it.graph))

        if edits or not draft.graphs:
            change = Change(*([quad for quad, is_wanted in spelt if is_wanted == it] for it in (False, True)))
            self.guard._submit(change, lambda allowed: edit(as_given(allowed)))
        for name, exists in draft.graphs.items():
            if exists:
                self._behind.add_graph(self._behind_graph(name))
            elif not len(graph := self._behind_graph(name)):  # else a removal waits in the quarantine
                self._behind.remove_graph(graph)

    def _behind_graph(self, graph: Any) -> Any:
        return None if graph is None else rdflib.Graph(self._behind, _name(graph))

    def _in_front(self, graphs: Iterable[Any]) -> Iterator[Any]:
        """A graph of the store behind would take writes unchecked."""
        return (None if graph is None else self._guarded(self, _name(graph)) for graph in graphs)

    def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
        if quoted:
            raise WriteError("A guarded graph takes no N3 formulas.")
        self.addN([(*triple, context)])

    def addN(self, quads: Iterable[Any]) -> None:
        with self._drafting() as draft:
            for *triple, graph in quads:
                if graph is None:
                    raise WriteError(f"The triple {triple} needs a graph to go to.")
                draft.add(tuple(triple), _name(graph))

    def remove(self, triple: Any, context: Any = None) -> None:
        with self._drafting() as draft:
            draft.remove(triple, _name(context))

    def add_graph(self, graph: Any) -> None:
        with self._drafting() as draft:
            draft.graphs[_name(graph)] = True

    def remove_graph(self, graph: Any) -> None:
        with self._drafting() as draft:
            draft.remove((None, None, None), _name(graph))
            draft.graphs[_name(graph)] = False

    def triples(self, triple_pattern: Any, context: Any = None) -> Any:
        found: Iterable[tuple[Any, Any]]
        if draft := self._mine.draft:
            found = draft.triples(triple_pattern, _name(context))
        else:
            found = self._behind.triples(triple_pattern, self._behind_graph(context))
        return ((triple, self._in_front(graphs)) for triple, graphs in found)

    def contexts(self, triple: Any = None) -> Any:
        if not (draft := self._mine.draft):
            return self._in_front(self._behind.contexts(triple))
        if triple is None or triple == (None, None, None):
            return self._in_front(draft.names())
        return self._in_front(name for _, names in draft.triples(triple, None) for name in names)

    def __len__(self, context: Any = None) -> int:
        draft = self._mine.draft
        return draft.count(_name(context)) if draft else self._behind.__len__(self._behind_graph(context))

    def query(self, *arguments: Any, **options: Any) -> Any:
        if self._mine.draft:
            raise NotImplementedError  # which leaves it to rdflib's engine, and that sees the draft
        return self._behind.query(*arguments, **options)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise WriteError(
            "A guard cannot follow this. Do it to the graph itself, and call `guard.catch_up()`."
        )

    create = open = destroy = rollback = _refuse
