"""What a validation gives back. Cheap to import."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pyoxigraph import NamedNode, Triple

from kbsparql.terms import Entity, Node

DEFAULT_ALPHA = 0.01


class PathEvidence(NamedTuple):
    """A property path, the score that it adds, and triples of the graph that satisfy it."""

    path: str
    weight: float
    triples: list[Triple]


class Finding(NamedTuple):
    """A triple whose p-value is at most alpha.

    fails: it fails the run. As many true triples would seldom include its like, or so many doubtful ones.
    expected: the objects that the graph leads one to expect instead, the likeliest first.
    reason: what speaks against it, in words. evidence: the paths that lead to the first expected object.
    """

    subject: Entity
    predicate: NamedNode
    object: Node
    p_value: float
    fails: bool
    expected: list[Node]
    reason: str
    evidence: list[PathEvidence]

    @property
    def triple(self) -> Triple:
        return Triple(self.subject, self.predicate, self.object)


@dataclass(frozen=True)
class Validation:
    """judged: how many triples got a p-value. unjudged: how many could not, by reason.

    doubtful: how many are at or under alpha, apart from the `excepted` ones that a baseline accepts.
    findings: the worst of those first, with all that fail.
    """

    alpha: float
    judged: int
    unjudged: dict[str, int]
    doubtful: int
    excepted: int
    findings: list[Finding] = field(repr=False)

    @property
    def passed(self) -> bool:
        return not any(finding.fails for finding in self.findings)
