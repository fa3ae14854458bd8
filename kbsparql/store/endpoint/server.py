"""The ways in which servers differ, found out by asking."""

import math
from functools import cached_property
from typing import Any

from pyoxigraph import Literal, NamedNode

from kbsparql import terms
from kbsparql.store import vocabulary as kb
from kbsparql.store.endpoint.client import Client

_VIRTUOSO_GRAPHS = (
    NamedNode("http://www.openlinksw.com/schemas/virtrdf#"),
    NamedNode("http://www.w3.org/ns/ldp#"),
    NamedNode("http://localuriqaserver/sparql"),
)
_DOUBLE, _FLOAT, _BOOLEAN = (NamedNode(terms.XSD + name) for name in ("double", "float", "boolean"))
FLOATING = (_DOUBLE, _FLOAT)
_SEVENTEEN_DIGITS = 0.1 + 0.2
_SAMPLE = 1000


class Server:
    def __init__(self, client: Client) -> None:
        self._client = client

    @cached_property
    def rounds_numbers(self) -> bool:
        (echo,) = self._client.row(f"SELECT ?number {{ BIND({Literal(_SEVENTEEN_DIGITS)} AS ?number) }}")
        return float(echo.value) != _SEVENTEEN_DIGITS

    @cached_property
    def _software(self) -> str:
        # A proxy may put its own name in the header.
        if self.rounds_numbers and self._client.exists(f"GRAPH {_VIRTUOSO_GRAPHS[0]} {{ ?s ?p ?o }}"):
            return "virtuoso"
        return self._client.software.partition("/")[0].lower()

    @property
    def is_virtuoso(self) -> bool:
        """It keeps every triple in a named graph."""
        return self._software == "virtuoso"

    @property
    def is_oxigraph(self) -> bool:
        """It makes one transaction of a request."""
        return self._software == "oxigraph"

    @property
    def system_graphs(self) -> tuple[NamedNode, ...]:
        return _VIRTUOSO_GRAPHS if self.is_virtuoso else ()

    def default_is_union(self, thorough: bool = False) -> bool:
        """Whether the default graph shows the triples of the named ones. Unless thorough, by a sample."""
        if self.is_virtuoso:
            return True
        named = "GRAPH ?g { ?s ?p ?o }"
        sample = named if thorough else f"SELECT ?s ?p ?o {{ {named} }} LIMIT {_SAMPLE}"
        return (
            self._client.exists(named)
            and not self._client.exists(f"{{ {sample} }} FILTER NOT EXISTS {{ ?s ?p ?o }}")
            and not self._client.exists(f"GRAPH ?g {{ ?s a {kb.RUN} }} FILTER NOT EXISTS {{ ?s a {kb.RUN} }}")
        )

    def keeps_blank_labels(self, pattern: str) -> bool:
        """Whether the blank nodes among ?g, ?s and ?o, if any, keep their labels from reply to reply.

        SPARQL does not promise it, and some servers count from b0 each time.
        """
        if self.is_virtuoso or self.is_oxigraph:
            return True
        blank = "IF(isBlank(?s), ?s, IF(isBlank(?o), ?o, ?g))"
        query = f"SELECT DISTINCT ?b {{ {pattern} BIND({blank} AS ?b) FILTER(isBlank(?b)) }}"
        first = self._client.page(f"{query} LIMIT 2").rows
        if len(first) < 2:
            return not first
        return self._client.page(f"{query} LIMIT 1 OFFSET 1").rows == first[1:]


def exact_columns(variable: str) -> str:
    """Two more columns, from which `exact` restores what a server rounds.

    Virtuoso prints 6 digits of a double, and 16 of its STR. It takes 17, so the remainder is asked for too.
    """
    it = f"?{variable}"
    is_rounded = f"isNumeric({it}) && (DATATYPE({it}) = {_DOUBLE} || DATATYPE({it}) = {_FLOAT})"
    # Virtuoso evaluates both sides of &&, so only IF keeps other terms from the arithmetic.
    remainder = f'IF(ABS({it}) < 1.797693134862315e308, STR({it} - {_DOUBLE}(STR({it}))), "")'
    return (
        f'(IF({is_rounded}, STR({it}), "") AS {it}_digits) '
        f'(IF({is_rounded}, {remainder}, "") AS {it}_remainder)'
    )


def exact(term: Any, digits: Literal | None, remainder: Literal | None) -> Any:
    if type(term) is not Literal:
        return term
    if term.datatype == _BOOLEAN and term.value in ("0", "1"):  # only in Virtuoso's JSON
        return Literal(term.value == "1")
    if not (digits and digits.value and remainder and remainder.value):
        return term
    number = float(digits.value) + float(remainder.value)
    if not math.isfinite(number) or number == float(term.value):
        return term
    return Literal(repr(number), datatype=term.datatype)
