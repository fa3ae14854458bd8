"""Working out what an update would change, without touching the store."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pyoxigraph
from pyoxigraph import NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.errors import QueryError
from kbsparql.parallel import checkpoint
from kbsparql.store.change import Change, canonical_quads
from kbsparql.store.engine import CustomFunctions, run_query
from kbsparql.store.operations import Manage, Modify, Operation
from kbsparql.store.quads import DEFAULT, Graph, in_graph
from kbsparql.store.rehearsal import rows_after
from kbsparql.store.union import Union

_URL_SECRETS = re.compile(r"(?<=://)[^\s/<>]*@|\?[^\s<>]+")  # the user part, and the query string


def change_of(
    operations: Iterable[Operation],
    union: Union,
    functions: CustomFunctions,
    most_tried: float = 0,
    **options: Any,
) -> Change:
    """options: Oxigraph's, for each WHERE.

    A WHERE must see what earlier operations did. Their quads are tried in a transaction that is taken back,
    up to `most_tried` in all, which takes an engine that can be written to. After that it is copied.
    """
    draft = _Draft(union, functions, most_tried, options)
    for operation in operations:
        checkpoint()
        if isinstance(operation, Modify):
            draft.modify(operation)
        else:
            draft.manage(operation)
    return draft.change()


def _difference(union: Union, edits: dict[Quad, Quad | None]) -> Change:
    return Change(
        [quad for quad, written in edits.items() if written is None and union.holds(quad)],
        [written for quad, written in edits.items() if written is not None and not union.holds(quad)],
    )


class _Draft:
    """An edit maps a quad in canonical form to None if it is removed, else to the quad as it was written."""

    def __init__(
        self, union: Union, functions: CustomFunctions, most_tried: float, options: dict[str, Any]
    ) -> None:
        self._before = self._view = union
        self._functions, self._left_to_try, self._options = functions, most_tried, options
        self._edits: dict[Quad, Quad | None] = {}
        self._unseen: dict[Quad, Quad | None] = {}  # the edits that the view lacks
        self._filled_graphs: set[Graph] = set()
        self._new_holders: dict[Triple, set[Graph]] = defaultdict(set)

    def change(self) -> Change:
        return _difference(self._before, self._edits)

    def _edit(self, removed: Iterable[Quad], added: list[Quad]) -> None:
        edits = dict.fromkeys(removed) | dict(zip(canonical_quads(added), added, strict=True))
        self._edits |= edits
        self._unseen |= edits
        for quad, written in edits.items():
            if written is not None:
                self._filled_graphs.add(quad.graph_name)
                self._new_holders[quad.triple].add(quad.graph_name)

    def modify(self, operation: Modify) -> None:
        for graph in operation.graphs:
            self._check_known(graph)
        rows = [None] if operation.select is None else self._rows(operation, operation.select)
        deleted = canonical_quads(list(operation.delete.filled(rows)))
        self._edit(
            [*self._wherever_held(quad) for quad in deleted],
            list(map(self._placed, operation.insert.filled(rows))),
        )

    def _rows(self, operation: Modify, select: str) -> list[Any]:
        if edits := self._in_sight(operation):
            self._left_to_try -= len(edits)
            if self._left_to_try >= 0:
                so_far = self._before.in_engine(_difference(self._before, edits))
                return rows_after(self._before.engine, so_far, operation, self._functions, **self._options)
            if self._view is self._before:
                self._view = self._before.copy()
            self._view.follow(_difference(self._view, self._unseen))
            self._unseen = {}
        consume: Any = list
        options = {"default_graph": operation.default_graph, **self._options}
        return run_query(self._view.engine, select, {}, self._functions, consume, **options)

    def _in_sight(self, operation: Modify) -> dict[Quad, Quad | None]:
        """The edits that the view lacks, and that the WHERE could notice."""
        seen = filter(operation.sight(), self._unseen) if self._unseen else ()
        return {
            quad: self._unseen[quad]
            for quad in seen
            if operation.names_graphs or self._view.reads(quad.graph_name)
        }

    def _check_known(self, graph: Graph) -> None:
        union = self._before
        if not (union.has_unread_graphs or union.reads(graph) or terms.is_ours(graph)):
            raise QueryError(
                f"The update needs to know the graph {graph}, which is not among those that the endpoint is "
                "narrowed to."
            )

    def _wherever_held(self, quad: Quad) -> list[Quad]:
        """A triple leaves the union only if it leaves every graph that is read."""
        if quad.graph_name != DEFAULT:
            self._check_known(quad.graph_name)
            return [quad]
        new = filter(self._before.reads, self._new_holders.get(quad.triple, ()))
        graphs = self._before.holders(quad.triple).union(new)
        return [in_graph(quad.triple, graph) for graph in graphs]

    def _placed(self, quad: Quad) -> Quad:
        """A triple without GRAPH goes where the next query finds it."""
        if quad.graph_name != DEFAULT or self._before.reads(DEFAULT):
            return quad
        if len(graphs := self._before.narrowed_to) > 1:
            raise QueryError(
                f"The source is narrowed to {len(graphs)} named graphs, so a new triple needs GRAPH or WITH "
                "to say which of them it goes to."
            )
        return in_graph(quad.triple, *graphs)

    def _quads_in(self, graph: Graph) -> list[Quad]:
        self._check_known(graph)
        held = {quad: quad for quad in self._before.quads_in(graph)}
        edits = {quad: written for quad, written in self._edits.items() if quad.graph_name == graph}
        return [quad for quad in (held | edits).values() if quad is not None]

    def _named_graphs(self) -> set[Graph]:
        return {*self._before.engine.named_graphs(), *self._filled_graphs} - {DEFAULT}

    def _graphs(self, verb: str, named: NamedNode | str) -> list[Graph]:
        if isinstance(named, NamedNode):
            return [named]
        union = self._before
        if named == "DEFAULT":
            others = filter(union.reads, self._named_graphs())
            if not union.reads(DEFAULT) or any(map(self._quads_in, others)):
                raise QueryError(
                    f"DEFAULT is ambiguous in this {verb}, since a query's default graph takes in named "
                    'graphs here. For the store\'s own default graph, connect with graphs="default". '
                    "For the union, use DELETE or INSERT with WHERE { ?s ?p ?o }."
                )
            return [DEFAULT]
        if union.narrowed_to:
            raise QueryError(
                f"{verb} {named} would reach beyond the graphs that the source is narrowed to. Name each one."
            )
        return [*self._named_graphs(), *([DEFAULT] if named == "ALL" else [])]

    def manage(self, operation: Manage) -> None:
        """A graph exists while it holds a triple, so CLEAR is DROP, and CREATE has nothing to write."""
        verb, is_silent, (first, *rest) = operation
        if verb == "LOAD":
            self._load(first, rest, is_silent)
            return
        sources = self._graphs(verb, first)
        quads = [*self._quads_in(graph) for graph in sources]
        is_missing = isinstance(first, NamedNode) and not quads
        if verb == "CREATE":
            if quads and not is_silent:
                raise QueryError(f"Cannot CREATE the graph {first}: it exists.")
        elif verb in ("CLEAR", "DROP"):
            if is_missing and not is_silent:
                logging.getLogger(__name__).warning(f"There was nothing to {verb} in the graph {first}.")
            self._edit(canonical_quads(quads), [])
        elif is_missing:
            if not is_silent:
                raise QueryError(f"Cannot {verb} the graph {first}: it holds no triples.")
        elif (destinations := self._graphs(verb, rest[0])) != sources:
            [destination] = destinations
            removed = (quads if verb == "MOVE" else []) + (
                [] if verb == "ADD" else self._quads_in(destination)
            )
            self._edit(canonical_quads(removed), [in_graph(quad.triple, destination) for quad in quads])

    def _load(self, url: NamedNode | str, into: list[Any], is_silent: bool) -> None:
        loaded = pyoxigraph.Store()
        try:
            loaded.update(f"LOAD {url}")
        except (OSError, RuntimeError, SyntaxError, ValueError) as error:
            if not is_silent:
                raise QueryError(_URL_SECRETS.sub("", f"Cannot LOAD {url}: {error}")) from None
        self._edit([], [self._placed(in_graph(quad.triple, *into)) for quad in loaded])
