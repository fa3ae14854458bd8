"""A query's result as a table, and as a CSV file for spreadsheets."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pyoxigraph import Literal, QueryBoolean, QuerySolutions, Triple

from kbsparql import terms
from kbsparql.display.cells import NUMBER, is_rounded, rounded
from kbsparql.display.rows import TRIPLE_FIELDS
from kbsparql.display.shown import Shown, shown
from kbsparql.graph.names import Names
from kbsparql.server.answering import Answering, Document
from kbsparql.server.edition import Edition
from kbsparql.server.protocol import Query
from kbsparql.server.workbench.links import entity_link
from kbsparql.server.workbench.page import fragment
from kbsparql.server.workbench.spreadsheet import csv_file
from kbsparql.store.engine import LazyResult
from kbsparql.store.literals import is_typed

MOST_ROWS = 500
_LONGEST_CELL = 1000


def _table(result: LazyResult) -> tuple[list[str], Iterable[Iterable[Any]]]:
    if isinstance(result, QuerySolutions):
        return [variable.value for variable in result.variables], result
    if isinstance(result, QueryBoolean):
        return ["answer"], [[Literal(bool(result))]]
    return list(TRIPLE_FIELDS), result


def _is_number(term: Any) -> bool:
    return is_typed(term) and bool(NUMBER.fullmatch(term.value))


@dataclass(frozen=True)
class _Tabling(Answering):
    names: Names

    def _cell(self, term: Any) -> Shown:
        if _is_number(term) and is_rounded(term):
            return Shown(rounded(float(term.value)), term.value, None)
        if term is None or isinstance(term, Literal | Triple):
            text = term.value if isinstance(term, Literal) else str(term or "")
            return Shown(text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL), "", None)
        if self.names.has_entity(term):
            return shown(term, self.names, entity_link)
        key = terms.key_of(term)
        return Shown(key if key.startswith("_:") else self.names.typeable(key), key, None)

    def _written(self, result: LazyResult) -> Document:
        headings, lazy = _table(result)
        rows: Sequence[list[Any]] = [list(row) for row in itertools.islice(lazy, MOST_ROWS + 1)]
        html = fragment(
            "results.html",
            headings=headings,
            is_number=[any(_is_number(row[at]) for row in rows) for at in range(len(headings))],
            rows=[list(map(self._cell, row)) for row in rows[:MOST_ROWS]],
            has_more=len(rows) > MOST_ROWS,
        )
        return Document(html.encode(), "text/html")


@dataclass(frozen=True)
class _Exporting(Answering):
    names: Names

    def _cell(self, term: Any) -> str:
        if term is None or isinstance(term, Triple):
            return str(term or "")
        return term.value if isinstance(term, Literal) else self.names.exact(term)

    def _written(self, result: LazyResult) -> Document:
        headings, rows = _table(result)
        cells = (map(self._cell, row) for row in rows)
        return Document(csv_file(headings, cells, self.most_bytes), "text/csv")


def _names(edition: Edition) -> Names:
    return Names.of_prefixes(edition.prefixes, None) if edition.is_model_unfit else edition.model().names


def as_table(edition: Edition, query: Query, most_bytes: int) -> Document:
    """Only the rows that it shows are asked of the engine."""
    answer = _Tabling(query, most_bytes, _names(edition))(edition)
    notices = fragment("unbound.html", unbound=answer.unbound).encode()
    return answer.result._replace(body=notices + answer.result.body)


def as_csv(edition: Edition, query: Query, most_bytes: int) -> Document:
    return _Exporting(query, most_bytes, _names(edition))(edition).result
