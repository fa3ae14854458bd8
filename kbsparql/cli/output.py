"""Rows as a table for people, or as JSON lines or CSV for programs."""

import csv
import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kbsparql import terms
from kbsparql.display.cells import PATH_FIELDS, inert, is_rounded, number_or_text
lazy from kbsparql.graph.names import Names

FORMATS = ("table", "json", "csv")

_WIDEST_LABEL = 60
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_BOOLEAN = terms.XSD + "boolean"
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _CONTROL.sub(lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text)


def escaped(line: str) -> str:
    """A line of JSON or N-Triples that means the same, and cannot steer a terminal."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, and a terminal its control characters."""
    value = inert(value)
    return printable(value) if isinstance(value, str) and sys.stdout.isatty() else value


class Printer:
    """A table shows labels and prefixed names. JSON and CSV keep full IRIs and all digits.

    bare_values: they hold a literal as its value, and not as Turtle writes it.
    """

    def __init__(self, names: Names, format: str, bare_values: bool = False) -> None:
        self._names, self.format, self._bare_values = names, format, bare_values
        self._prefixes_used: set[str] = set()

    def exact(self, value: Any) -> Any:
        if isinstance(value, NamedNode | BlankNode):
            return self._names.exact(value)
        if isinstance(value, Literal):
            return number_or_text(value) if self._bare_values else str(value)
        if isinstance(value, Triple):
            value = {"subject": value.subject, "predicate": value.predicate, "object": value.object}
        if hasattr(value, "_asdict"):
            value = value._asdict()
        if isinstance(value, Mapping):
            return {name: self.exact(item) for name, item in value.items()}
        return [self.exact(item) for item in value] if isinstance(value, list | tuple) else value

    def path(self, property_path: str) -> str:
        short = self._names.shortened(property_path)
        self._prefixes_used.update(re.findall(r"(?:^|[/^|(])([\w.-]*):", re.sub("<[^<>]*>", "", short)))
        return short

    def readable(self, value: Any) -> str:
        if isinstance(value, NamedNode | BlankNode | Literal):
            label = value.value if isinstance(value, Literal) else self._names.shown(value)
            value = label if len(label) <= _WIDEST_LABEL else label[: _WIDEST_LABEL - 1] + "…"
        if isinstance(value, Triple):
            return " — ".join(map(self.readable, value))
        if isinstance(value, float):
            return f"{value:.3f}"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))

    def rows(self, fields: Sequence[str], rows: Iterable[Iterable[Any]], *, ours: bool = True) -> None:
        """ours: the fields are those of kbsparql's results, and not a query's variables."""
        if self.format == "json":
            for row in rows:
                self.record(dict(zip(fields, row, strict=True)))
        elif self.format == "csv":
            writer = csv.writer(sys.stdout)
            writer.writerow(fields)
            writer.writerows([_inert(self.exact(value)) for value in row] for row in rows)
        else:
            print(*self.table(fields, [list(row) for row in rows], ours), sep="\n")
            self.declare_prefixes()

    def record(self, fields: Mapping[str, Any]) -> None:
        print(escaped(json.dumps(self.exact(fields), ensure_ascii=False)))

    def table(self, fields: Sequence[str], rows: Sequence[Sequence[Any]], ours: bool = True) -> list[str]:
        """The line of the headings, then one for each row."""
        columns = []
        for at, field in enumerate(fields):
            values = [row[at] for row in rows]
            if ours and field in PATH_FIELDS:
                values = [self.path(value) if isinstance(value, str) else value for value in values]
            heading = field.replace("_at_", "@").replace("_", " ") if ours else field
            cells = [heading, *map(self.readable, values)]
            is_number = any(type(value) in (int, float) for value in values)
            width = max(map(_width, cells))
            gaps = [" " * (width - _width(cell)) for cell in cells]
            columns.append(
                [gap + cell if is_number else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
            )
        return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]

    def declarations(self) -> list[str]:
        """So that the paths printed since the last call can be pasted into a query."""
        used, self._prefixes_used = sorted(self._prefixes_used & self._names.prefixes.keys()), set()
        return [f"PREFIX {prefix}: <{self._names.prefixes[prefix]}>" for prefix in used]

    def declare_prefixes(self) -> None:
        if lines := self.declarations():
            print("", *lines, sep="\n")

    def solution_value(self, term: Any) -> Any:
        """A query's terms are shown as the query would write them, since it can ask for labels."""
        if self.format == "json" and isinstance(term, Literal) and term.datatype.value == _BOOLEAN:
            return _TRUTH.get(term.value, term.value)
        if self.format != "table" or term is None:
            return term
        if isinstance(term, Literal):
            return self.exact(term) if is_rounded(term) else term.value
        return self._names.typeable(term.value) if isinstance(term, NamedNode) else str(term)
