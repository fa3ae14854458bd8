"""A run's provenance, read back from a target."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pyoxigraph import NamedNode, Quad

from kbsparql import terms
from kbsparql.errors import SourceError
from kbsparql.publish.entries import Form
from kbsparql.publish.runs import FORMAT_VERSION, MATERIALIZE
from kbsparql.store import vocabulary as kb
from kbsparql.store.records import Record, number_of, scores_of, time_of


@dataclass(frozen=True)
class StoredRun:
    """size and displaced: the statements that it wrote, and those that it superseded."""

    iri: NamedNode
    ended: datetime
    form: Form
    command: str
    min_confidence: float | None
    min_similarity: float | None
    predicates: frozenset[NamedNode]
    subject_class: terms.Term | None
    graphs: frozenset[str]
    sources: frozenset[str]
    in_place: bool
    model: str | None
    size: int
    displaced: int
    mean_confidence: float | None
    quads: list[Quad]

    @staticmethod
    def of(record: Record) -> StoredRun:
        """The record holds the quads of the run and of its parts."""
        every: dict[NamedNode, set[Any]] = defaultdict(set)
        for quad in record.quads:
            every[quad.predicate].add(quad.object)
        one = record.values()
        if (version := int(one[kb.FORMAT].value)) > FORMAT_VERSION:
            raise SourceError(
                f"The run {record.node} has the newer format {version}, and this kbsparql reads format "
                f"{FORMAT_VERSION}. Upgrade kbsparql."
            )
        return StoredRun(
            record.node,
            time_of(one[kb.ENDED_AT]),
            Form(one[kb.REIFICATION].value, kb.ASSERTED_IN in one),
            one[kb.COMMAND].value if kb.COMMAND in one else MATERIALIZE,
            *scores_of(one.get(kb.MIN_CONFIDENCE), one.get(kb.MIN_SIMILARITY)),
            frozenset(every[kb.FOR_PREDICATE]),
            one.get(kb.SUBJECT_CLASS),
            frozenset(graph.value for graph in every[kb.READ_GRAPH]),
            frozenset(location.value for location in every[kb.LOCATION]),
            one[kb.IN_PLACE].value in ("true", "1"),
            one[kb.FINGERPRINT].value if kb.FINGERPRINT in one else None,
            int(one[kb.STATEMENT_COUNT].value),
            int(one[kb.SUPERSEDED_COUNT].value),
            number_of(one.get(kb.MEAN_CONFIDENCE)),
            record.quads,
        )

    @property
    def id(self) -> str:
        return self.iri.value.removeprefix(terms.RUN)

    @property
    def has_confidences(self) -> bool:
        return self.command == MATERIALIZE or self.mean_confidence is not None

    def has_source_of(self, other: StoredRun) -> bool:
        """A store object has no address, so it is known again only if it keeps its own runs."""
        are_addresses = all("://" in location for location in self.sources)
        return (self.in_place and other.in_place) or (are_addresses and self.sources == other.sources)

    def reads_graphs_of(self, other: StoredRun) -> bool:
        return not self.graphs or (bool(other.graphs) and other.graphs <= self.graphs)

    def overlaps(self, other: StoredRun) -> bool:
        """Whether the two were asked about some of the same links."""
        classes = {self.subject_class, other.subject_class} - {None}
        return (
            self.command == other.command
            and not self.predicates.isdisjoint(other.predicates)
            and self.has_source_of(other)
            and (self.reads_graphs_of(other) or other.reads_graphs_of(self))
            and len(classes) < 2
        )
