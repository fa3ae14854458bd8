"""Rows of three cells as triples."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator
from typing import Any

from pyoxigraph import Quad

from kbsparql.errors import SourceError
from kbsparql.options import DEFAULT_BASE
from kbsparql.store import table_cells
from kbsparql.store.read_options import ReadOptions
from kbsparql.store.table_header import BESIDE_CANDIDATES, Layout
from kbsparql.store.text import ContentError

Row = tuple[int, list[str]]
"""A row's number and its cells."""


class Table(ABC):
    _ROW = "line"

    def __init__(self, name: str, number: int, options: ReadOptions) -> None:
        self.name, self._number = name, number
        self.base = options.base or options.id_base or DEFAULT_BASE
        self.prefixes = {"id": self.base}
        self._is_results = False  # of a SPARQL query
        self._advice = ""  # for a row that does not fit

    @abstractmethod
    def version(self) -> Hashable: ...

    @abstractmethod
    def _body(self, others: Collection[str], has_number: bool) -> tuple[Layout, Iterator[Row]]:
        """The rows below the header, which is read as `table_header.layout_of` does."""

    def place(self, line: int | None) -> str:
        return f"{self.name}, {self._ROW} {line}" if line else self.name

    def _error(self, line: int | None, cause: object) -> SourceError:
        return SourceError(f"{self.place(line)}: {cause}.")

    def quads(self) -> Iterator[Quad]:
        node = functools.cache(functools.partial(table_cells.node, base=self.base))
        literal = functools.lru_cache(1 << 16)(table_cells.literal)

        def end(cell: str, has_iris: bool) -> Any:
            return table_cells.blank_node(cell, self._number) if has_iris and cell[:2] == "_:" else node(cell)

        for line, (subject, predicate, object), _ in self._triples((), False):
            has_iris = predicate[0] == "<"
            if not has_iris and object[0] != '"':
                yield Quad(node(subject), node(predicate), node(object))
                continue
            try:
                is_literal = table_cells.is_literal(object, has_iris and self._is_results)
                value = literal(object) if is_literal else end(object, has_iris)
            except ContentError as error:
                raise self._error(line, error) from error
            yield Quad(end(subject, has_iris), node(predicate), value)

    def scored_rows(self) -> Iterator[tuple[int, list[str], float | None]]:
        """Candidates: the line, the triple's cells as typed, and its confidence if the table has those."""
        return self._triples(BESIDE_CANDIDATES, True)

    def _triples(
        self, others: Collection[str], has_number: bool
    ) -> Iterator[tuple[int, list[str], float | None]]:
        line = None
        try:
            ((subject, predicate, object), number, width), rows = self._body(others, has_number)
            for line, cells in rows:
                if (count := len(cells)) < width:
                    cells += [""] * (width - count)
                triple = [cells[subject], cells[predicate], cells[object]]
                if count > width or not all(triple):
                    found = "an empty cell" if 3 <= count <= width else f"{count} column(s)"
                    wanted = "subject, predicate and object" if width == 3 else f"{width} columns"
                    raise ContentError(f"expected {wanted}, but found {found}{self._advice}")
                yield line, triple, None if number is None else table_cells.confidence(cells[number])
        except ContentError as error:
            raise self._error(error.line or line, error) from error
