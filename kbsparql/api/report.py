"""What `validate` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pyoxigraph import Triple

from kbsparql.display.rows import rows_of
from kbsparql.graph.names import Names
from kbsparql.shacl.report import turtle
from kbsparql.shacl.results import ShapesReport
from kbsparql.tasks.findings import Finding, Validation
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

    def to_dataframe(self, labels: bool = True) -> Any:
        """Of the findings."""
        return rows_of(Finding, self.findings, self.names).to_dataframe(labels)

    def _repr_html_(self) -> str:
        verdict = "Passed" if self.passed else "Failed"
        counts = (
            f"{self.judged:,} judged, {self.doubtful:,} doubtful, {sum(self.unjudged.values()):,} not judged"
        )
        return f"<p>{verdict}: {counts}.</p>{rows_of(Finding, self.findings, self.names)._repr_html_()}"
