"""What a run of the user's shapes gives back. Cheap to import."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pyoxigraph import BlankNode, NamedNode, Triple

from kbsparql.shacl.vocabulary import INFO, WARNING
from kbsparql.terms import Node


class ShapeResult(NamedTuple):
    """path: a predicate, the SPARQL text of any other path, or None for a node shape.

    severity: sh:Violation, sh:Warning, sh:Info or the shape's own.
    node: what stands for it in the report's triples.
    """

    focus: Node
    path: NamedNode | str | None
    value: Node | None
    message: str
    severity: NamedNode
    component: NamedNode
    node: BlankNode

    @property
    def fails(self) -> bool:
        return self.severity not in (WARNING, INFO)


@dataclass(frozen=True)
class ShapesReport:
    """results: those that fail come first. triples: all that pySHACL says about them."""

    results: list[ShapeResult]
    triples: list[Triple] = field(repr=False)

    @property
    def conforms(self) -> bool:
        """As SHACL defines it: there is no result, not even a warning."""
        return not self.results

    @property
    def passed(self) -> bool:
        """There is nothing worse than a warning."""
        return not any(result.fails for result in self.results)
