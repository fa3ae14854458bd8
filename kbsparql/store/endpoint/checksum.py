"""A sum over quads that a server can work out too, without sending them."""

import hashlib
import re
from collections.abc import Iterable

from pyoxigraph import Literal, NamedNode, Quad

from kbsparql import terms
from kbsparql.store.endpoint import syntax
from kbsparql.store.endpoint.client import Client
from kbsparql.store.endpoint.scope import QuadQuery
from kbsparql.store.endpoint.server import Server

# SPARQL cannot read hexadecimal numbers, so a hash counts by its first decimal digits.
_DIGITS = 11


def on_server(client: Client, server: Server, query: QuadQuery) -> int:
    datatype = f"STR(COALESCE(DATATYPE(?o), <{terms.XSD}string>))"
    kind = f'IF(isLiteral(?o), IF(LANG(?o) = "", {datatype}, LCASE(LANG(?o))), "")'
    md5 = "<bif:md5>" if server.is_virtuoso else "MD5"  # its MD5 does not hash UTF-8
    hashed = syntax.digest(["?s", str(query.predicate or "?p"), "?o", kind, "?g"], md5)
    number = f'<{terms.XSD}integer>(CONCAT("1", SUBSTR(REPLACE({hashed}, "[a-f]", ""), 1, {_DIGITS})))'
    (total,) = client.row(f"SELECT (STR(SUM({number})) AS ?sum) {{ {query.pattern} }}")
    return int(total.value) if total and total.value.isdecimal() else -1


def _number(quad: Quad) -> int:
    s, p, o, g = (term.value if isinstance(term, NamedNode | Literal) else "" for term in quad)
    value = quad.object
    kind = (value.language or value.datatype.value) if isinstance(value, Literal) else ""
    hashed = hashlib.md5(f"{s} {p} {o} {kind} {g}".encode(), usedforsecurity=False).hexdigest()
    return int("1" + re.sub("[a-f]", "", hashed)[:_DIGITS])


def of(quads: Iterable[Quad]) -> int:
    """Blind to blank nodes and triple terms. A server that spells a literal two ways gets another sum."""
    return sum(map(_number, quads))
