"""One run's statement of one triple, in the form that its state calls for."""

from collections.abc import Sequence
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.store import vocabulary as kb
from kbsparql.store.quads import Graph
from kbsparql.store.records import Record, placed, scores_of, triple_of

REIFICATIONS = ("classic", "rdf12")


class Form(NamedTuple):
    """How a run writes its current statements."""

    reification: str = "classic"
    asserted: bool = False


def id_in(node: NamedNode) -> str:
    """The statement's id, from the IRI of a statement, a former statement or a review. Or a run's id."""
    return node.value.split(":")[3]


def former_node(id: str, run: NamedNode) -> NamedNode:
    return NamedNode(f"{terms.FORMER}{id}:{run.value.removeprefix(terms.RUN)}")


def review_node(id: str) -> NamedNode:
    return NamedNode(terms.REVIEW + id)


class Entry(NamedTuple):
    """ended_by: the run that superseded it, else the review that settled it, else None.

    stored: its record as the target has it. Literals stay as they were read, so that they go back unchanged.
    similarity: that of a likely duplicate, which has a confidence only if it was calibrated.
    """

    id: str
    triple: Triple
    confidence: Literal | None
    evidence: Literal | None
    run: NamedNode
    graph: Graph
    ended_by: NamedNode | None = None
    stored: Sequence[Quad] = ()
    similarity: Literal | None = None

    @staticmethod
    def of(record: Record) -> Entry:
        values = record.values()
        if terms.is_ours(record.node, terms.STATEMENT):
            names, ended_by = (kb.CONFIDENCE, kb.SIMILARITY, kb.EVIDENCE, kb.GENERATED_BY), None
        else:
            names = kb.STATED_CONFIDENCE, kb.STATED_SIMILARITY, kb.STATED_EVIDENCE, kb.FROM_RUN
            ended_by = values.get(kb.SUPERSEDED_BY) or values[kb.SETTLED_BY]
        (confidence, similarity, evidence), run = map(values.get, names[:3]), values[names[3]]
        scores_of(confidence, similarity)  # raises for a record that is damaged
        triple = triple_of(values)
        return Entry(
            id_in(record.node),
            triple,
            confidence,
            evidence,
            run,
            record.graph,
            ended_by,
            record.quads,
            similarity,
        )

    @property
    def scores(self) -> tuple[float | None, float | None]:
        return scores_of(self.confidence, self.similarity)

    @property
    def is_superseded(self) -> bool:
        return terms.is_ours(self.ended_by, terms.RUN)

    def assertion(self, form: Form) -> list[Quad]:
        is_asserted = form.asserted and self.ended_by is None
        return [placed(self.triple, kb.ASSERTED_GRAPH, self.graph)] if is_asserted else []

    def quads(self, form: Form) -> list[Quad]:
        values: list[tuple[NamedNode, terms.Term | None]]
        if self.ended_by is None:
            node = NamedNode(terms.STATEMENT + self.id)
            if form.reification == "classic":
                values = [(kb.TYPE, kb.STATEMENT), *zip(kb.POSITIONS, self.triple, strict=True)]
            else:
                values = [(kb.REIFIES, self.triple)]
            values += (
                (kb.CONFIDENCE, self.confidence),
                (kb.SIMILARITY, self.similarity),
                (kb.EVIDENCE, self.evidence),
                (kb.GENERATED_BY, self.run),
            )
        else:
            # A node of its own, or a query over all graphs would join it to the current statement.
            node = former_node(self.id, self.run)
            values = [
                *zip(kb.ABOUT, self.triple, strict=True),
                (kb.STATED_CONFIDENCE, self.confidence),
                (kb.STATED_SIMILARITY, self.similarity),
                (kb.STATED_EVIDENCE, self.evidence),
                (kb.FROM_RUN, self.run),
                (kb.SUPERSEDED_BY if self.is_superseded else kb.SETTLED_BY, self.ended_by),
            ]
        quads = [Quad(node, name, value, self.graph) for name, value in values if value is not None]
        return quads + self.assertion(form)
