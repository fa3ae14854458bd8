"""A suggested triple as a run holds it. Cheap to import."""

from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from kbsparql import terms
from kbsparql.options import DEFAULT_MIN_CONFIDENCE, DEFAULT_MIN_SIMILARITY


def _id(row: Any) -> str:
    """Depends on the triple alone."""
    return terms.statement_id(Triple(*row[:3]))


class Statement(NamedTuple):
    """`evidence` is the property path that adds most to the score."""

    subject: NamedNode
    predicate: NamedNode
    object: NamedNode | Literal
    confidence: float
    evidence: str

    @property
    def id(self) -> str:
        return _id(self)

    @property
    def iri(self) -> NamedNode:
        return NamedNode(terms.STATEMENT + self.id)


class Duplicate(NamedTuple):
    """An owl:sameAs suggestion. `evidence` names the predicates in which the two agree most.

    confidence: the probability that they are the same, or None if too few pairs are known to tell.
    similarity: from 0 to 1. It ranks pairs, and is no probability.
    """

    subject: NamedNode
    predicate: NamedNode
    object: NamedNode
    confidence: float | None
    similarity: float
    evidence: str

    @property
    def id(self) -> str:
        return _id(self)

    @property
    def iri(self) -> NamedNode:
        return NamedNode(terms.STATEMENT + self.id)


class Thresholds(NamedTuple):
    """The least that a suggestion must have of each."""

    confidence: float | None
    similarity: float | None

    def or_default(self, is_calibrated: bool) -> Thresholds:
        if self != (None, None):
            return self
        return (
            Thresholds(DEFAULT_MIN_CONFIDENCE, None)
            if is_calibrated
            else Thresholds(None, DEFAULT_MIN_SIMILARITY)
        )
