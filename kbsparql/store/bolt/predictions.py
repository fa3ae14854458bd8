"""A current statement as a relationship."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, RdfFormat, parse

from kbsparql import terms
from kbsparql.store import records
from kbsparql.store import vocabulary as kb
from kbsparql.store.bolt import schema, values
from kbsparql.store.bolt.keys import name_of

_SCORES = {"confidence": kb.CONFIDENCE, "similarity": kb.SIMILARITY}


class Prediction(NamedTuple):
    """A predicted label or value has no node to end at, so it ends where it starts."""

    type: str
    start: NamedNode
    end: NamedNode
    properties: dict[str, Any]


def prediction_of(quads: list[Quad]) -> Prediction:
    record: dict[NamedNode, Any] = {quad.predicate: quad.object for quad in quads}
    triple = records.triple_of(record)
    subject, predicate, object = (record[position] for position in kb.POSITIONS)
    if isinstance(object, Literal):
        value = values.value_of(object)
        what = {"property": name_of(predicate), "value": object.value if value is None else value}
        type, end = schema.PREDICTED_VALUE, subject
    elif predicate == kb.TYPE:
        type, end, what = schema.PREDICTED_LABEL, subject, {"label": name_of(object)}
    else:
        type, end, what = schema.PREDICTED, object, {"type": name_of(predicate)}
    properties = {
        **{name: float(record[score].value) for name, score in _SCORES.items() if score in record},
        "evidence": record[kb.EVIDENCE].value if kb.EVIDENCE in record else "",
        "run": record[kb.GENERATED_BY].value.removeprefix(terms.RUN),
        "statement": terms.statement_id(triple),
        "triple": str(triple),
    }
    return Prediction(type, subject, end, what | properties)


def quads_of(properties: Mapping[str, Any]) -> list[Quad]:
    """Raises LookupError, SyntaxError, TypeError or ValueError for a relationship that has been damaged."""
    (quad,) = parse(properties["triple"] + " .", RdfFormat.N_TRIPLES, lenient=True)
    if _SCORES.keys().isdisjoint(properties):
        raise LookupError("confidence")
    record = [
        (kb.TYPE, kb.STATEMENT),
        *zip(kb.POSITIONS, quad.triple, strict=True),
        *((score, float(properties[name])) for name, score in _SCORES.items() if name in properties),
        (kb.EVIDENCE, properties.get("evidence")),
        (kb.GENERATED_BY, NamedNode(terms.RUN + properties["run"])),
    ]
    return records.described(NamedNode(terms.STATEMENT + properties["statement"]), DefaultGraph(), record)
