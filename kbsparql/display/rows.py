"""Lists of results that a notebook shows as a table, and that convert to a DataFrame."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from pyoxigraph import BlankNode, Literal, NamedNode, QuerySolution, Triple, Variable
lazy import pandas  # type: ignore[import-untyped]  # whoever wants a DataFrame has it

from kbsparql import terms
from kbsparql.display.cells import number_or_text
lazy from kbsparql.display.notebook import output, table_html
lazy from kbsparql.graph.names import Names

TRIPLE_FIELDS = "subject", "predicate", "object"


class Rows[Row](list[Row]):
    """An ordinary list otherwise. names: has the labels. Without it, IRIs are shown."""

    __slots__ = "_fields", "_names"

    def __init__(self, rows: Iterable[Row], fields: Sequence[str], names: Names | None) -> None:
        super().__init__(rows)
        self._fields, self._names = fields, names

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def head(self, count: int = 5) -> Self:
        """Like a slice, which would be a plain list."""
        return type(self)(self[:count], self._fields, self._names)

    def _label(self, value: Any) -> str | None:
        return self._names.label(value) if self._names and isinstance(value, terms.Node) else None

    def _plain(self, value: Any) -> Any:
        if isinstance(value, NamedNode | BlankNode):
            return self._names.exact(value) if self._names else terms.key_of(value)
        if isinstance(value, Literal):
            return number_or_text(value)
        if isinstance(value, list | tuple | Triple):
            return [self._plain(item) for item in value]
        return value

    def _columns(self) -> dict[str, list[Any]]:
        rows: Any = self
        return {field: [row[at] for row in rows] for at, field in enumerate(self._fields)}

    def to_dataframe(self, labels: bool = True) -> Any:
        """A pandas DataFrame, with full IRIs as text. labels: add `NAME_label` after each column of IRIs."""
        columns: dict[str, list[Any]] = {}
        for field, values in self._columns().items():
            columns[field] = list(map(self._plain, values))
            is_wanted = labels and self._names and f"{field}_label" not in self._fields
            if is_wanted and any(isinstance(value, NamedNode) for value in values):
                columns[f"{field}_label"] = list(map(self._label, values))
        return pandas.DataFrame(columns)

    def html(self) -> str:
        """Private: the first rows as a fragment."""
        return table_html(self._fields, self, self._names)

    def _repr_html_(self) -> str:
        return output(self.html())


class Solutions(Rows[QuerySolution]):
    """The rows of a SELECT. `row["x"]` is a term, or None where ?x is unbound."""

    __slots__ = ()

    @property
    def variables(self) -> list[Variable]:
        return list(map(Variable, self._fields))


def rows_of[Row](kind: Any, rows: Iterable[Row], names: Names | None) -> Rows[Row]:
    """kind: their named tuple."""
    return Rows(rows, kind._fields, names)
