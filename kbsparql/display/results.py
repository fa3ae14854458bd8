"""The tasks' results, as a notebook shows them."""

import dataclasses
from typing import Any, ClassVar

from kbsparql.display.rows import TRIPLE_FIELDS, Rows, rows_of
from kbsparql.graph.names import Names
from kbsparql.tasks import evaluate, explain, info, trial
lazy from kbsparql.display.model_report import info_html
lazy from kbsparql.display.notebook import output
lazy from kbsparql.display.rendering import render
lazy from kbsparql.display.why import why_html

_MOST_PREDICATES = 30


class _Shown:
    """The names are in a slot, so that they are not among the result's own values."""

    __slots__ = ("_names",)
    __dataclass_fields__: ClassVar[dict[str, Any]]
    _names: Names

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).__bases__[-1], tuple(getattr(self, it.name) for it in dataclasses.fields(self))

    def _rows(self) -> Rows[Any]:
        raise NotImplementedError

    def _html(self) -> str:
        return self._rows().html()

    def to_dataframe(self, labels: bool = True) -> Any:
        """As for a list of results."""
        return self._rows().to_dataframe(labels)

    def _repr_html_(self) -> str | None:
        return output(self._html()) if hasattr(self, "_names") else None


class Explanation(_Shown, explain.Explanation):
    def _rows(self) -> Rows[Any]:
        rows = [(path.path, path.weight, *triple) for path in self.paths for triple in path.triples]
        return Rows(rows, ("path", "weight", *TRIPLE_FIELDS), self._names)

    def _html(self) -> str:
        return why_html(self, self._names)


class Info(_Shown, info.Info):
    def _rows(self) -> Rows[Any]:
        return rows_of(info.PredicateInfo, self.predicates, self._names)

    def _html(self) -> str:
        return info_html(self, self._names, most_rows=_MOST_PREDICATES)


class Evaluation(_Shown, evaluate.Evaluation):
    def _rows(self) -> Rows[Any]:
        return rows_of(evaluate.Metrics, [self.overall, *self.predicates], self._names)


class Trial(_Shown, trial.Trial):
    def _rows(self) -> Rows[Any]:
        return rows_of(trial.TrialRow, self.bins, self._names)

    def _html(self) -> str:
        return render("trial.html", trial=self, table=self._rows().html())


_VIEWS: dict[type, Any] = {view.__bases__[-1]: view for view in _Shown.__subclasses__()}


def displayed[Result](result: Result, names: Names) -> Result:
    """The same, as a subclass that can show itself."""
    made = _VIEWS[type(result)](**vars(result))
    object.__setattr__(made, "_names", names)
    return made
