"""A predicted triple as a run holds it. Cheap to import."""

from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from kbsparql import terms


class Statement(NamedTuple):
    """`evidence` is the property path that adds most to the score."""

    subject: NamedNode
    predicate: NamedNode
    object: NamedNode | Literal
    confidence: float
    evidence: str

    @property
    def id(self) -> str:
        """Depends on the triple alone."""
        return terms.statement_id(Triple(self.subject, self.predicate, self.object))

    @property
    def iri(self) -> NamedNode:
        return NamedNode(terms.STATEMENT + self.id)
