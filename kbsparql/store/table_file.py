"""TSV and CSV files of three columns."""

import csv
import functools
import itertools
import logging
import re
from collections.abc import Collection, Hashable, Iterator
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode, Quad

from kbsparql import terms
from kbsparql.errors import SourceError
from kbsparql.store import text

EXTENSIONS = ("tsv", "csv", "txt")

_HEADERS = (
    {"subject", "subj", "s", "head", "h", "source", "src", "from", "entity1", "node1"},
    {"predicate", "pred", "p", "relation", "relationship", "rel", "r", "property", "edge", "label", "type"},
    {"object", "obj", "o", "tail", "t", "target", "dst", "to", "entity2", "node2", "value"},
)
_HEADER_TRIMMINGS = re.compile(r"^\?|[ _-](id|iri|uri|name|type)$")
_LINES_ABOVE_HEADER = 10
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')

Row = tuple[int, list[str]]


def _columns(cells: list[str], ignored: Collection[str]) -> list[int] | None:
    """Where subject, predicate and object are, if this row is a header."""
    names = [_HEADER_TRIMMINGS.sub("", cell.casefold()) for cell in cells]
    columns = [at for words in _HEADERS for at, name in enumerate(names) if name in words]
    has_each_once = all(sum(name in words for name in names) == 1 for words in _HEADERS)
    return columns if has_each_once and sum(name not in ignored for name in names) == 3 else None


def _unquoted(cell: str) -> str:
    quoted = cell.startswith('"') and _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _fit_as_delimiter(mark: str, lines: list[str]) -> tuple[int, int]:
    counts = [line.count(mark) for line in lines]
    return sum(count >= 2 for count in counts), counts.count(2)


class TableFile:
    def __init__(self, path: Path, base: str) -> None:
        self.path, self.name, self.base = path, str(path), base
        self.prefixes = {"id": base}

    def version(self) -> Hashable:
        return text.file_version(self.path)

    def quads(self) -> Iterator[Quad]:
        node = functools.cache(self._node)
        for subject, predicate, object in self.rows():
            yield Quad(node(subject), node(predicate), node(object))

    def _node(self, cell: str) -> NamedNode:
        prefix, colon, rest = cell.partition(":")
        iri = None
        if cell.startswith("<") and cell.endswith(">"):
            iri = cell[1:-1]
        elif cell.startswith(("http://", "https://", "urn:")):
            iri = cell
        elif colon and prefix in ("rdf", "rdfs", "owl"):
            iri = terms.WELL_KNOWN_PREFIXES[prefix] + rest
        try:
            return NamedNode(iri or terms.iri_of_id(cell, self.base))
        except ValueError:  # it only looked like an IRI
            return NamedNode(terms.iri_of_id(cell, self.base))

    def rows(self, ignored: Collection[str] = ()) -> Iterator[list[str]]:
        """The cells of each triple, as typed. A header may name further columns from `ignored`."""
        rows = self._filled_rows()
        top = list(itertools.islice(rows, _LINES_ABOVE_HEADER))
        first = next((i for i, (_, cells) in enumerate(top) if len(cells) >= 3), 0)
        columns, width = _columns(top[first][1], ignored) if top else None, 3
        if columns:
            logging.getLogger(__name__).info("%s: line %d is taken as a header.", self.path, top[first][0])
            width = len(top[first][1])
            del top[: first + 1]
        for line, cells in itertools.chain(top, rows):
            if len(cells) != width or not all(cells):
                found = "an empty cell" if len(cells) == width else f"{len(cells)} column(s)"
                raise SourceError(
                    f"{self.path}, line {line}: expected subject, predicate and object, but found {found}."
                )
            yield [cells[at] for at in columns] if columns else cells

    def _filled_rows(self) -> Iterator[Row]:
        with text.reading(self.path) as file:
            top = list(itertools.islice(file, _LINES_ABOVE_HEADER))
            marks = ",;\t" if text.extension(self.path) == "csv" else "\t"
            unquoted = [_QUOTED.sub("", line) for line in top]
            mark = max(marks, key=lambda mark: _fit_as_delimiter(mark, unquoted))
            # In TSV a quote mark is ordinary text, unless a spreadsheet put it around the whole cell.
            quoting: Any = csv.QUOTE_NONE if mark == "\t" else csv.QUOTE_MINIMAL
            reader = csv.reader(
                itertools.chain(top, file),
                delimiter=mark,
                quoting=quoting,
                skipinitialspace=True,
                strict=True,
            )
            try:
                for row in reader:
                    cells = [(_unquoted(cell) if mark == "\t" else cell).strip() for cell in row]
                    while cells and not cells[-1]:
                        cells.pop()
                    if cells:
                        yield reader.line_num, cells
            except csv.Error as error:
                raise SourceError(f"{self.path}, line {reader.line_num}: {error}.") from error
