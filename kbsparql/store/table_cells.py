"""The terms and numbers that a table's cells stand for."""

import hashlib
import re
from typing import Any

import pyoxigraph
from pyoxigraph import BlankNode, NamedNode, RdfFormat

from kbsparql import terms
from kbsparql.store import lenient
from kbsparql.store.text import ContentError

_STRING = r'"(?:[^"\\\r\n]|\\.)*+"'
_MARKED_LITERAL = re.compile(_STRING + r"(@[A-Za-z][A-Za-z0-9-]*|\^\^(<[^<>]*>|xsd:\w+))")
_BARE_LITERAL = re.compile(_STRING + r"|[+-]?(\d*\.?\d+|\d+\.(?=[eE]))([eE][+-]?\d+)?|true|false")


def node(cell: str, base: str) -> NamedNode:
    prefix, colon, rest = cell.partition(":")
    iri = None
    if cell.startswith("<") and cell.endswith(">"):
        iri = cell[1:-1]
    elif cell.startswith(("http://", "https://", "urn:")):
        iri = cell
    elif colon and prefix in ("rdf", "rdfs", "owl"):
        iri = terms.WELL_KNOWN_PREFIXES[prefix] + rest
    try:
        return NamedNode(iri or terms.iri_of_id(cell, base))
    except ValueError:  # it only looked like an IRI
        return NamedNode(terms.iri_of_id(cell, base))


def blank_node(cell: str, number: int) -> BlankNode:
    """Servers use labels that Oxigraph refuses, and each table's labels are its own."""
    return BlankNode(f"f{number}b{hashlib.sha256(cell.encode()).hexdigest()[:24]}")


def is_literal(cell: str, is_turtle: bool) -> bool:
    """Without a language or datatype it could be an id, unless the row is known to be written in Turtle."""
    if is_turtle:
        return cell[0] == '"' or bool(_BARE_LITERAL.fullmatch(cell))
    return bool(_MARKED_LITERAL.fullmatch(cell))


def literal(cell: str) -> Any:
    if not (_MARKED_LITERAL.fullmatch(cell) or _BARE_LITERAL.fullmatch(cell)):
        raise ContentError(f"{cell[:200]} is not a literal as Turtle writes it")
    try:
        line = f"PREFIX xsd: <{terms.XSD}> <a:> <a:> {cell} ."
        (quad,) = pyoxigraph.parse(line, RdfFormat.TURTLE, lenient=True)
        return lenient.checked_term(quad.object)
    except (SyntaxError, ValueError) as error:
        cause = str(getattr(error, "msg", error)).partition(": ")[2]
        raise ContentError(f"{cell[:200]} is not a literal as Turtle writes it: {cause}") from error


def confidence(cell: str) -> float:
    try:
        value = float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        found = repr(cell) if cell else "an empty cell"
        raise ContentError(f"expected a confidence from 0 to 1, such as 0.85 or 85%, but found {found}")
    return value
