"""TSV and CSV files of three columns."""

import csv
import itertools
import logging
import re
from collections.abc import Collection, Hashable, Iterator
from pathlib import Path
from typing import TextIO

from kbsparql.store import limits, table_header, text
from kbsparql.store.read_options import DEFAULTS, ReadOptions
from kbsparql.store.table import Row, Table
from kbsparql.store.table_header import Layout
from kbsparql.store.text import ContentError

EXTENSIONS = ("tsv", "csv", "txt")

_TOP_ROWS = 20
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_MARKS = {",": "commas", ";": "semicolons", "\t": "tabs"}


def _unquoted(cell: str) -> str:
    quoted = cell.startswith('"') and _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell


def _fit_as_delimiter(mark: str, lines: list[str]) -> tuple[int, int]:
    counts = [line.count(mark) for line in lines]
    return sum(count >= 2 for count in counts), counts.count(2)


def _lines(file: TextIO) -> Iterator[str]:
    for number in itertools.count(1):
        if not (line := file.readline(limits.STATEMENT_SIZE)):
            return
        if len(line) == limits.STATEMENT_SIZE:
            raise ContentError(limits.STATEMENT_TOO_LONG, number)
        yield line


class TableFile(Table):
    def __init__(self, path: Path, number: int = 0, options: ReadOptions = DEFAULTS) -> None:
        super().__init__(str(path), number, options)
        self.path, self._header, self._notice = path, options.header, ""

    def version(self) -> Hashable:
        return text.file_version(self.path)

    def _body(self, others: Collection[str], has_number: bool) -> tuple[Layout, Iterator[Row]]:
        rows = self._filled_rows()
        top = list(itertools.islice(rows, _TOP_ROWS))
        if (at := self._header_in(top)) is None:
            at = next((at for at, (_, cells) in enumerate(top) if len(cells) > 1), 0)
            if top and self._header is None:
                self._say(top[at], at > 0, "a triple", "If it is a header, use --header.")
                del top[:at]
            width = max((len(cells) for _, cells in top), default=3)
            return table_header.in_order(width, has_number), itertools.chain(top, rows)
        line, names = top[at]
        if self._header is None:
            self._say(top[at], at > 0, "a header", "If it is a triple, use --no-header.")
        try:
            layout = table_header.layout_of(names, others, has_number)
        except ContentError as error:
            raise ContentError(str(error), line) from error
        # Files that were joined repeat their header.
        return layout, (row for row in itertools.chain(top[at + 1 :], rows) if row[1] != names)

    def _header_in(self, top: list[Row]) -> int | None:
        if self._header is False:
            return None
        named = next((at for at, (_, cells) in enumerate(top) if table_header.is_header(cells)), None)
        if named is None:
            return next((at for at, row in enumerate(top) if self._header and len(row[1]) >= 3), None)
        line, names = top[named]
        like_triples = [above for above, cells in top[:named] if len(cells) == len(names) and all(cells)]
        if like_triples and not self._header:
            raise ContentError(
                f"this looks like a header, but line {like_triples[0]} above it looks like a triple. "
                "Use --header to skip both, or --no-header to read both",
                line,
            )
        return named

    def _say(self, row: Row, has_title: bool, taken_as: str, advice: str) -> None:
        title = ", and what is above it as a title" if has_title else ""
        notice = f"line {row[0]} ({', '.join(row[1])[:100]}) is taken as {taken_as}{title}. {advice}"
        if notice != self._notice:  # a table may be read many times
            self._notice = notice
            logging.getLogger(__name__).info("%s: %s", self.path, notice)

    def _filled_rows(self) -> Iterator[Row]:
        """Without the empty cells at their ends."""
        with text.reading(self.path) as file:
            lines = _lines(file)
            top = list(itertools.islice(lines, _TOP_ROWS))
            unquoted = [_QUOTED.sub("", line) for line in top]
            marks = ",;\t"
            if text.extension(self.path) != "csv":
                marks = "\t" if any("\t" in line for line in top) else "\t,;"
            mark = max(marks, key=lambda mark: _fit_as_delimiter(mark, unquoted))
            self._advice = f" (the columns are separated by {_MARKS[mark]})"
            if top and top[0].strip() == f"sep={mark}":  # for Excel
                top[0] = "\n"
            lines = itertools.chain(top, lines)
            for number, cells in self._tabbed(lines) if mark == "\t" else _separated(lines, mark):
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield number, cells

    def _tabbed(self, lines: Iterator[str]) -> Iterator[Row]:
        """A quote mark is ordinary text, unless a spreadsheet put it around the whole cell."""
        self._is_results = False
        for number, line in enumerate(lines, 1):
            cells = [cell.strip() for cell in line.split("\t")]
            if number <= _TOP_ROWS and table_header.names_variables([cell for cell in cells if cell]):
                self._is_results = self._header is not False
            if '"' in line and not (self._is_results and any(cell.startswith("<") for cell in cells)):
                cells = [_unquoted(cell) for cell in cells]
            yield number, cells


def _separated(lines: Iterator[str], mark: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True)
    start = 1
    try:
        for row in reader:
            yield start, [cell.strip() for cell in row]
            start = reader.line_num + 1
    except csv.Error as error:
        raise ContentError(str(error), start) from error
