"""HTML for a notebook's output."""

import itertools
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kbsparql import terms
from kbsparql.display.cells import PATH_FIELDS, number_or_text, rounded
from kbsparql.display.rendering import render, stylesheet
from kbsparql.display.shown import Shown, path_parts, shown
from kbsparql.graph.names import Names

MOST_ROWS = 60

_SHARES = "confidence", "precision", "mrr", "stated", "observed"


def output(html: str) -> str:
    return str(render("notebook.html", body=html, style=stylesheet()))


def _cell(field: str, value: Any, names: Names | None) -> tuple[str, Any]:
    """Which kind of cell table.html is to make, and of what."""
    if isinstance(value, Literal):
        value = number_or_text(value)
    elif isinstance(value, str) and field in PATH_FIELDS and names:
        return "path", path_parts(value, names)
    if isinstance(value, NamedNode | BlankNode | Triple):
        key = str(value) if isinstance(value, Triple) else terms.key_of(value)
        return "term", shown(value, names) if names else Shown(key, key, None)
    if isinstance(value, list):
        return "list", [_cell(field, getattr(item, "path", item), names) for item in value]
    if isinstance(value, bool):
        return "text", "yes" if value else "no"
    if isinstance(value, float):
        if field in _SHARES and 0 <= value <= 1:
            return "share", value
        return "number", rounded(value)
    if isinstance(value, datetime):
        return "text", f"{value:%Y-%m-%d %H:%M}"
    return "number" if isinstance(value, int) else "text", "" if value is None else value


def table_html(fields: Sequence[str], rows: Sequence[Any], names: Names | None) -> str:
    cells = [
        [_cell(field, value, names) for field, value in zip(fields, row, strict=True)]
        for row in itertools.islice(rows, MOST_ROWS)
    ]
    is_number = [any(row[at][0] == "number" for row in cells) for at in range(len(fields))]
    return render("table.html", fields=fields, is_number=is_number, rows=cells, total=len(rows))
