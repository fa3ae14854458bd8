"""One form for each literal value, whether it came from a file, Oxigraph, rdflib or the keyboard."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad, Store

from kbsparql import terms

_VALUE = NamedNode(terms.RDF + "value")
_PER_STORE = 50_000
_QUOTED = re.compile(
    r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')(@[A-Za-z0-9-]+|\^\^(<[^<>\s]*>|([\w.-]*):([\w.-]+)))?"""
)
_BARE = re.compile(r"true|false|[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?")


def is_typed(term: object) -> bool:
    """Whether it is a literal other than text, so that its value may have several spellings."""
    return isinstance(term, Literal) and not term.language and term.datatype.value != terms.XSD + "string"


def canonical(literals: Sequence[Literal]) -> list[Literal]:
    """As an Oxigraph store gives them back: "01"^^xsd:int is 1. Only a store knows all its rules."""
    result: list[Any] = list(literals)
    typed = [
        place
        for place, literal in enumerate(literals)
        if (datatype := literal.datatype.value).startswith(terms.XSD) and datatype != terms.XSD + "string"
    ]
    for places in itertools.batched(typed, _PER_STORE, strict=False):
        store = Store()
        store.extend(Quad(NamedNode(f"n:{place}"), _VALUE, literals[place]) for place in places)
        for quad in store:
            result[int(str(quad.subject)[3:-1])] = quad.object
    return result


def typed(text: str, prefixes: Mapping[str, str]) -> Literal | None:
    """The literal that this Turtle stands for, if it is one."""
    quoted = _QUOTED.fullmatch(text)
    if not quoted and not _BARE.fullmatch(text):
        return None
    if quoted and quoted[4] in prefixes:
        text = f"{quoted[1]}^^<{prefixes[quoted[4]]}{quoted[5]}>"
    try:
        return terms.literal_of(text)
    except SyntaxError, ValueError:
        return None
