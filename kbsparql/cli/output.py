"""Rows as a table for people, or as JSON lines or CSV for programs."""

import csv
import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kbsparql import terms

if TYPE_CHECKING:
    from kbsparql.graph.names import Names

FORMATS = ("table", "json", "csv")

_PATH_FIELDS = ("path", "evidence")
_WIDEST_LABEL = 60
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NUMERIC_TYPES = {terms.XSD + name for name in ("double", "float", "decimal", "integer")}


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _CONTROL.sub(lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    risky = (
        isinstance(value, str)
        and value.lstrip().startswith(("=", "+", "-", "@"))
        and not _NUMBER.fullmatch(value)
    )
    return "'" + value if risky else value


def _number(literal: Literal) -> int | float | None:
    if literal.datatype.value not in _NUMERIC_TYPES or not _NUMBER.fullmatch(literal.value):
        return None
    return (
        int(literal.value)
        if literal.value.lstrip("+-").isdigit() and "integer" in literal.datatype.value
        else float(literal.value)
    )


class Printer:
    """A table shows labels and prefixed names. JSON and CSV keep full IRIs and all digits."""

    def __init__(self, names: "Names", format: str) -> None:
        self._names, self.format = names, format
        self._prefixes_used: set[str] = set()

    def exact(self, value: Any) -> Any:
        if isinstance(value, NamedNode | BlankNode):
            return self._names.exact(value)
        if isinstance(value, Literal):
            return value.value if (number := _number(value)) is None else number
        if isinstance(value, Triple):
            value = {"subject": value.subject, "predicate": value.predicate, "object": value.object}
        if hasattr(value, "_asdict"):
            value = value._asdict()
        if isinstance(value, Mapping):
            return {name: self.exact(item) for name, item in value.items()}
        return [self.exact(item) for item in value] if isinstance(value, list | tuple) else value

    def path(self, property_path: str) -> str:
        short = self._names.shortened(property_path)
        self._prefixes_used.update(re.findall(r"(?:^|[/^])([\w.-]*):", re.sub("<[^<>]*>", "", short)))
        return short

    def readable(self, value: Any) -> str:
        if isinstance(value, NamedNode | BlankNode):
            label = self._names.label(value)
            value = label if len(label) <= _WIDEST_LABEL else label[: _WIDEST_LABEL - 1] + "…"
        if isinstance(value, Triple):
            return " — ".join(map(self.readable, value))
        if isinstance(value, float):
            return f"{value:.3f}"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))

    def rows(self, fields: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        if self.format == "json":
            for row in rows:
                self.record(dict(zip(fields, row, strict=True)))
        elif self.format == "csv":
            writer = csv.writer(sys.stdout)
            writer.writerow(fields)
            writer.writerows([_inert(self.exact(value)) for value in row] for row in rows)
        else:
            self._table(fields, [list(row) for row in rows])

    def record(self, fields: Mapping[str, Any]) -> None:
        print(json.dumps(self.exact(fields), ensure_ascii=False))

    def _table(self, fields: Sequence[str], rows: list[list[Any]]) -> None:
        columns = []
        for at, field in enumerate(fields):
            values = [row[at] for row in rows]
            if field in _PATH_FIELDS:
                values = [self.path(value) if isinstance(value, str) else value for value in values]
            cells = [field.replace("_at_", "@").replace("_", " "), *map(self.readable, values)]
            is_number = any(type(value) in (int, float) for value in values)
            width = max(map(_width, cells))
            gaps = [" " * (width - _width(cell)) for cell in cells]
            columns.append(
                [gap + cell if is_number else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
            )
        for line in zip(*columns, strict=True):
            print("  ".join(line).rstrip())
        self.declare_prefixes()

    def declare_prefixes(self) -> None:
        """So that the paths above can be pasted into a query."""
        if used := sorted(self._prefixes_used & self._names.prefixes.keys()):
            print()
        for prefix in used:
            print(f"PREFIX {prefix}: <{self._names.prefixes[prefix]}>")
        self._prefixes_used.clear()

    def solution_value(self, term: Any) -> Any:
        """A query's terms are shown as the query would write them, since it can ask for labels."""
        if self.format != "table" or term is None:
            return term
        if isinstance(term, Literal):
            is_rounded = term.datatype.value in (terms.XSD + "double", terms.XSD + "float")
            return self.exact(term) if is_rounded else term.value
        return self._names.typeable(term.value) if isinstance(term, NamedNode) else str(term)
