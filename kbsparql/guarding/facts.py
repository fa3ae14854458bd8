"""What a change of quads does to the facts, found by look-ups around it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from pyoxigraph import Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.graph.raw import DENIAL
from kbsparql.graph.scaffolding import REIFYING
from kbsparql.store.change import Change
from kbsparql.store.quads import Graph

_MARKS = frozenset(map(NamedNode, (*REIFYING, DENIAL[0], terms.OWL + "onProperty")))
"""The subject of any of these is scaffolding: it stands for a statement, a denial or a restriction."""


class Holdings(Protocol):
    def matching(self, subject: Any, predicate: Any, object: Any) -> Iterator[Quad]:
        """In all graphs. None matches any term."""


class Effect(NamedTuple):
    """new: the facts that the change states first. gone: those that lose their last copy.

    uncovered: triples that were there, and become facts since their node is scaffolding no longer.
    scaffolding, unread: how many added triples are no facts, by their terms and by their graph.
    marks: by how much each node's count of marks changes.
    """

    new: list[Triple]
    gone: list[Triple]
    uncovered: list[Triple]
    scaffolding: int
    unread: int
    marks: Counter[Any]


class Facts:
    """reads: whether a graph's triples count."""

    def __init__(self, holdings: Holdings, reads: Callable[[Graph], bool]) -> None:
        self._holdings, self._reads = holdings, reads
        marks = (quad for mark in _MARKS for quad in holdings.matching(None, mark, None))
        self._marks = Counter(quad.subject for quad in marks if self._is_read(quad))

    def _is_read(self, quad: Quad) -> bool:
        return self._reads(quad.graph_name) and not terms.is_ours(quad.subject)

    def _holders(self, triple: Triple) -> set[Graph]:
        return {quad.graph_name for quad in self._holdings.matching(*triple) if self._reads(quad.graph_name)}

    def _touching(self, node: Any) -> Iterator[Triple]:
        for pattern in (node, None, None), (None, None, node):
            yield from (quad.triple for quad in self._holdings.matching(*pattern) if self._is_read(quad))

    def effect(self, change: Change) -> Effect:
        """Of a change that is yet to be made."""
        edits: dict[Triple, dict[Graph, bool]] = defaultdict(dict)
        marks: Counter[Any] = Counter()
        for quads, is_wanted in (change.removed, False), (change.added, True):
            for quad in filter(self._is_read, quads):
                edits[quad.triple][quad.graph_name] = is_wanted
                if quad.predicate in _MARKS:
                    marks[quad.subject] += 1 if is_wanted else -1
        was_marked = {node: self._marks[node] > 0 for node in marks}
        turned = [node for node in marks if was_marked[node] != (self._marks[node] + marks[node] > 0)]
        around = {triple: edits.get(triple, {}) for node in turned for triple in self._touching(node)}
        new: list[Triple] = []
        uncovered: list[Triple] = []
        gone, scaffolding = [], 0
        for triple, graphs in (edits | around).items():
            before = self._holders(triple)
            is_held = any(graphs.values()) or bool(before - graphs.keys())
            ends = [it for it in (triple.subject, triple.object) if not isinstance(it, Literal)]
            was_fact = before and not any(self._marks[node] > 0 for node in ends)
            is_fact = is_held and not any(self._marks[node] + marks[node] > 0 for node in ends)
            if was_fact and not is_fact:
                gone.append(triple)
            elif is_fact and not was_fact:
                (uncovered if before else new).append(triple)
            elif is_held and not before:
                scaffolding += 1
        unread = {quad.triple for quad in change.added if not self._is_read(quad)}
        return Effect(new, gone, uncovered, scaffolding, len(unread), marks)

    def follow(self, effect: Effect) -> None:
        for node, step in effect.marks.items():
            self._marks[node] += step
            if self._marks[node] <= 0:
                del self._marks[node]
