"""SPARQL results in JSON or XML, as rows of terms.

TSV and CSV are never asked for: a cut at a line's end does not show, and Virtuoso's TSV has no types.
"""

import json
import re
from typing import Any, NamedTuple

from pyoxigraph import (
    BaseDirection,
    BlankNode,
    Literal,
    NamedNode,
    QueryResultsFormat,
    Triple,
    parse_query_results,
)

from kbsparql import terms
from kbsparql.store.endpoint import iri_rows

JSON = "application/sparql-results+json"
XML = "application/sparql-results+xml"

Row = tuple[Any, ...]
"""A term for each variable, or None where it is unbound."""


class Page(NamedTuple):
    variables: list[str]
    rows: list[Row]


class BrokenResults(Exception):
    """Not a whole document."""


def _blank_label(label: str, scope: str) -> str:
    """Virtuoso's are like nodeID://b1, which is no label."""
    return f"{scope}_{label}" if label.isascii() and label.isalnum() else f"{scope}x{label.encode().hex()}"


def _from_json(body: bytes, scope: str) -> Page:
    """pyoxigraph's parser refuses Virtuoso's blank nodes, and language tags that Turtle allows."""
    if found := iri_rows.in_json(body):
        return Page(*found)
    iris: dict[str, NamedNode] = {}

    def term(it: dict[str, Any]) -> Any:
        kind = it.get("type")
        if kind == "uri":
            return iris.get(iri := it["value"]) or iris.setdefault(iri, NamedNode(iri))
        if type(kind) is not str:
            return it
        value = it["value"]
        if kind == "bnode":
            return BlankNode(_blank_label(value, scope))
        if kind == "triple":
            return Triple(value["subject"], value["predicate"], value["object"])
        if language := it.get("xml:lang"):
            return terms.tagged(value, language, BaseDirection(it["its:dir"]) if "its:dir" in it else None)
        return Literal(value, datatype=NamedNode(it["datatype"])) if "datatype" in it else Literal(value)

    def checked_term(it: dict[str, Any]) -> Any:
        try:
            return term(it)
        except ValueError as error:
            raise ValueError(f"{it['value']!r:.200} is no RDF term: {error}") from None

    try:
        document = json.loads(body, object_hook=checked_term, strict=False)
        variables = document["head"]["vars"]
        return Page(variables, [tuple(map(row.get, variables)) for row in document["results"]["bindings"]])
    except json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError, RecursionError:
        raise BrokenResults from None


def _from_xml(body: bytes, scope: str) -> Page:
    if not body[-1000:].rstrip().endswith(b"</sparql>"):
        raise BrokenResults
    if found := iri_rows.in_xml(body):
        return Page(*found)
    body = re.sub(
        rb"<bnode>([^<]*)", lambda it: b"<bnode>" + _blank_label(it[1].decode(), scope).encode(), body
    )
    try:
        solutions: Any = parse_query_results(body, QueryResultsFormat.XML)
        return Page([variable.value for variable in solutions.variables], list(map(tuple, solutions)))
    except (SyntaxError, AttributeError) as error:
        raise ValueError(str(error)) from None
    finally:
        solutions = None  # or a traceback would keep it, to be dropped on another thread


def parse(body: bytes, scope: str) -> Page:
    """`scope` starts the labels of blank nodes. Raises BrokenResults, or ValueError for an invalid term."""
    return (_from_xml if body[:100].lstrip().startswith(b"<") else _from_json)(body, scope)
