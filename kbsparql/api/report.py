"""What `validate` returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pyoxigraph import Triple

from kbsparql.graph.names import Names
from kbsparql.shacl.report import turtle
from kbsparql.shacl.results import ShapesReport
from kbsparql.tasks.findings import Validation
from kbsparql.tasks.statement import Statement
from kbsparql.terms import Node


class StaleEntry(NamedTuple):
    """An entry of the baseline that accepts nothing."""

    line: int
    triple: Triple
    reason: str


@dataclass(frozen=True)
class Report(Validation):
    """removed: how many facts the change takes away. missing: confident links that the graph lacks.

    shapes: the results of the user's shapes, if any were given. names: private to the command line.
    """

    names: Names = field(repr=False, compare=False)
    removed: int = 0
    missing: list[Statement] = field(default_factory=list, repr=False)
    shapes: ShapesReport | None = field(default=None, repr=False)
    stale: list[StaleEntry] = field(default_factory=list, repr=False)

    @property
    def passed(self) -> bool:
        """No finding fails, and no shape is violated."""
        return super().passed and (self.shapes is None or self.shapes.passed)

    def label(self, term: Node) -> str:
        """As `Model.label`, and also for the entities that a change brings."""
        return self.names.label(term)

    def turtle(self) -> str:
        """As a sh:ValidationReport."""
        return turtle(self, self.names, self.shapes, self.missing)
