"""Between the values of properties and literals."""

import json
from typing import Any

from pyoxigraph import Literal, NamedNode

from kbsparql import terms

_LONGEST_LIST_OF_FLOATS = 16
_TEMPORAL = {
    name: NamedNode(terms.XSD + name[0].lower() + name[1:])
    for name in ("Date", "DateTime", "Time", "Duration")
}
_JSON = NamedNode(terms.RDF + "JSON")
_TO_PYTHON = {"string": str, "integer": int, "boolean": lambda text: text in ("true", "1")}


def is_opaque(value: object) -> bool:
    """Bytes and embeddings, whose parts say nothing on their own."""
    if isinstance(value, list):
        return len(value) > _LONGEST_LIST_OF_FLOATS and any(isinstance(item, float) for item in value)
    return isinstance(value, bytes | bytearray) or type(value).__name__ == "Vector"


def items_of(value: object) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def literal_of(value: Any) -> Literal:
    if isinstance(value, str | int | float):
        return Literal(value)
    if datatype := _TEMPORAL.get(type(value).__name__):
        return Literal(value.iso_format(), datatype=datatype)
    if isinstance(value, dict | list):  # Neo4j has none, but other servers do
        return Literal(json.dumps(value, default=str, sort_keys=True, ensure_ascii=False), datatype=_JSON)
    return Literal(str(value))


def value_of(literal: Literal) -> Any:
    """A string, an integer or a boolean. None for a literal that is none of these."""
    convert: Any = _TO_PYTHON.get(literal.datatype.value.removeprefix(terms.XSD))
    try:
        value = convert and convert(literal.value)
    except ValueError:
        return None
    return None if isinstance(value, int) and not -(2**63) <= value < 2**63 else value
