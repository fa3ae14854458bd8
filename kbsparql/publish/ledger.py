"""What a target holds of kbsparql's, and one change to it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from pyoxigraph import DefaultGraph, NamedNode, Quad

from kbsparql import terms
from kbsparql.publish.entries import Entry, Form, id_in, review_node
from kbsparql.publish.stored_run import StoredRun
from kbsparql.store import records
from kbsparql.store import vocabulary as kb
from kbsparql.store.change import Change
from kbsparql.store.protocol import Target
from kbsparql.store.quads import Graph
from kbsparql.store.records import Record, StoredReview


class Ledger:
    """Reads only what it is asked for, and gathers a change that `commit` makes in one go."""

    def __init__(self, target: Target) -> None:
        target.refresh()
        self.target = target
        self.runs = {run.iri: run for run in sorted(self._runs(), key=lambda run: (run.ended, run.id))}
        self.remove: list[Quad] = []
        self.add: list[Quad] = []
        self.committed = Change([], [])

    def _runs(self) -> Iterable[StoredRun]:
        heads = self.records({node for node in self.nodes(kb.TYPE, kb.RUN) if terms.is_ours(node, terms.RUN)})
        linked: set[Any] = {quad.object for record in heads for quad in record.quads}
        parts = self.records({node for node in linked if terms.is_ours(node, terms.RUN)})
        whole = {id_in(record.node): Record(record.node, record.graph) for record in heads}
        for record in heads + parts:
            if run := whole.get(id_in(record.node)):
                run.quads += record.quads
        return records.parsed(whole.values(), StoredRun.of)

    def later_than(self, run: StoredRun) -> list[StoredRun]:
        ordered = list(self.runs)
        return [self.runs[iri] for iri in ordered[ordered.index(run.iri) + 1 :]]

    def links(self, predicate: NamedNode, object: NamedNode | None = None) -> list[tuple[Any, Any]]:
        """Our nodes that have this property, each with its value."""
        pairs = ((quad.subject, quad.object) for quad in self.target.having(predicate, object))
        return [pair for pair in pairs if terms.is_ours(pair[0])]

    def nodes(self, predicate: NamedNode, object: NamedNode | None = None) -> set[NamedNode]:
        return {node for node, _ in self.links(predicate, object)}

    def records(self, nodes: Collection[NamedNode]) -> list[Record]:
        return records.records(self.target.about(nodes))

    def entries(self, nodes: Collection[NamedNode]) -> list[Entry]:
        return list(records.parsed(self.records(nodes), Entry.of))

    def nodes_of(self, run: NamedNode) -> set[NamedNode]:
        """Its statements, current and former."""
        former = {node for node in self.nodes(kb.FROM_RUN, run) if terms.is_ours(node, terms.FORMER)}
        return self.nodes(kb.GENERATED_BY, run) | former

    def reviewed(self) -> set[str]:
        """The ids of the statements that have a review."""
        return set(map(id_in, self.nodes(kb.DECISION)))

    def reviews(self, ids: Iterable[str] | None = None) -> dict[str, list[StoredReview]]:
        """By statement, with the one that counts last. Only merged stores have more than one."""
        found = defaultdict(list)
        nodes = set(map(review_node, self.reviewed() if ids is None else ids))
        for review in records.reviews_in(self.target.about(nodes)):
            found[terms.statement_id(review.triple)].append(review)
        return dict(found)

    def home(self, graph: NamedNode) -> Graph:
        return graph if self.target.has_graphs else DefaultGraph()

    def _form(self, entry: Entry) -> Form:
        run = self.runs.get(entry.run)
        return run.form if run else Form()

    def drop(self, entry: Entry) -> None:
        self.remove += entry.stored
        self.remove += entry.assertion(self._form(entry))

    def move(self, entry: Entry, ended_by: NamedNode | None) -> None:
        """Rewrite a stored entry for another state."""
        if ended_by != entry.ended_by:
            self.drop(entry)
            self.add += entry._replace(ended_by=ended_by).quads(self._form(entry))

    def commit(self) -> None:
        if self.remove or self.add:
            self.target.change(self.remove, self.add)
        self.committed, self.remove, self.add = Change(self.remove, self.add), [], []
