"""A pandas DataFrame of three columns."""

from collections.abc import Collection, Hashable, Iterator
from typing import Any

from pyoxigraph import Literal

from kbsparql import terms
from kbsparql.store import table_header
from kbsparql.store.read_options import ReadOptions
from kbsparql.store.table import Row, Table
from kbsparql.store.table_header import Layout
from kbsparql.store.text import ContentError


def _cell(value: Any) -> str:
    """As a file would have it. A term is written so that it cannot be taken for an id."""
    if type(value).__module__.startswith("rdflib"):
        value = terms.from_rdflib(value)
    if isinstance(value, Literal) and value.datatype.value == terms.XSD + "string":
        return f"{value}^^xsd:string"
    return str(value).strip()


class TableFrame(Table):
    _ROW = "row"

    def __init__(self, frame: Any, number: int, options: ReadOptions) -> None:
        super().__init__("the DataFrame", number, options)
        self._frame = frame
        self._advice = ". To keep ids such as NA and 007, use read_csv(..., dtype=str, keep_default_na=False)"

    def version(self) -> Hashable:
        columns = tuple(self._frame.columns)
        return columns, hash(tuple(map(repr, self._frame.itertuples(index=False, name=None))))

    def _body(self, others: Collection[str], has_number: bool) -> tuple[Layout, Iterator[Row]]:
        names = [str(name).strip() for name in self._frame.columns]
        layout = table_header.layout_of(names, others, has_number)
        if layout.width != len(names):
            raise ContentError(f"expected subject, predicate and object, but found {len(names)} column(s)")
        return layout, self._rows()

    def _rows(self) -> Iterator[Row]:
        filled = self._frame.astype(object).where(self._frame.notna(), "")
        for number, values in enumerate(filled.itertuples(index=False, name=None), 1):
            try:
                cells = [_cell(value) for value in values]
            except ValueError as error:
                raise ContentError(f"it holds a term that RDF does not allow: {error}", number) from error
            if any(cells):
                yield number, cells
