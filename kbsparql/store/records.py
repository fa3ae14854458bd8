"""Reading what kbsparql wrote, whichever graph a dump has moved it to."""

import logging
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Triple

from kbsparql import terms
from kbsparql.store import vocabulary as kb
from kbsparql.store.quads import Graph, in_graph

_DATE_TIME = NamedNode(terms.XSD + "dateTime")


class Record:
    """What we wrote about one node in one graph."""

    __slots__ = ("graph", "node", "quads")

    def __init__(self, node: NamedNode, graph: Graph) -> None:
        self.node, self.graph = node, graph
        self.quads: list[Quad] = []

    def values(self) -> dict[NamedNode, Any]:
        return {quad.predicate: quad.object for quad in self.quads}


def records(quads: Iterable[Quad]) -> list[Record]:
    found: dict[tuple[Any, Graph], Record] = {}
    for quad in filter(kb.is_in_our_words, quads):
        key: tuple[Any, Graph] = quad.subject, quad.graph_name
        if (record := found.get(key)) is None:
            if not terms.is_ours(key[0]):
                continue
            record = found[key] = Record(*key)
        record.quads.append(quad)
    return list(found.values())


def parsed[Parsed](found: Iterable[Record], parse: Callable[[Record], Parsed]) -> Iterator[Parsed]:
    """A record that someone has edited beyond recognition must not block all the others."""
    damaged = []
    for record in found:
        try:
            yield parse(record)
        except LookupError, TypeError, ValueError, AttributeError:
            damaged.append(record.node)
    if damaged:
        logging.getLogger(__name__).warning(
            f"{len(damaged):,} record(s) of kbsparql's, such as {damaged[0]}, are incomplete and are ignored."
        )


def described(node: NamedNode, graph: Graph, values: Iterable[tuple[NamedNode, Any]]) -> list[Quad]:
    """The quads of a record. Python's values become literals, and None is left out."""
    return [Quad(node, name, _term(value), graph) for name, value in values if value is not None]


def _term(value: Any) -> Any:
    if isinstance(value, datetime):
        return Literal(f"{value:%Y-%m-%dT%H:%M:%S.%fZ}", datatype=_DATE_TIME)
    return Literal(value) if isinstance(value, str | int | float) else value


def time_of(literal: Literal) -> datetime:
    time = datetime.fromisoformat(literal.value)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def number_of(literal: Literal | None) -> float | None:
    return None if literal is None else float(literal.value)


def scores_of(confidence: Literal | None, similarity: Literal | None) -> tuple[float | None, float | None]:
    """Raises ValueError unless there is at least one, as a record that is whole has."""
    if confidence is None and similarity is None:
        raise ValueError("neither a confidence nor a similarity")
    return number_of(confidence), number_of(similarity)


def triple_of(values: dict[NamedNode, Any]) -> Triple:
    """The triple that a statement, a former statement or a review is about."""
    if kb.REIFIES in values:
        return Triple(*values[kb.REIFIES])
    return Triple(*(values[name] for name in (kb.ABOUT if kb.ABOUT[0] in values else kb.POSITIONS)))


def placed(triple: Triple, graph: Graph, record_graph: Graph) -> Quad:
    """Where a triple that we put in `graph` is now. A dump that merged graphs has it beside its record."""
    return in_graph(triple, graph if terms.is_ours(record_graph) else record_graph)


class StoredReview(NamedTuple):
    """fact: the quad that accepting added, unless the user had it already."""

    triple: Triple
    accepted: bool
    confidence: float | None
    run: NamedNode
    time: datetime
    fact: Quad | None
    quads: list[Quad]
    similarity: float | None = None


def _review(record: Record) -> StoredReview:
    values = record.values()
    triple, graph = triple_of(values), values.get(kb.ADDED_TO)
    confidence, similarity = scores_of(values.get(kb.STATED_CONFIDENCE), values.get(kb.STATED_SIMILARITY))
    return StoredReview(
        triple,
        {kb.ACCEPTED: True, kb.REJECTED: False}[values[kb.DECISION]],
        confidence,
        values[kb.FROM_RUN],
        time_of(values[kb.DECIDED_AT]),
        graph and placed(triple, DefaultGraph() if graph == kb.DEFAULT_GRAPH else graph, record.graph),
        record.quads,
        similarity,
    )


def reviews_in(quads: Iterable[Quad]) -> list[StoredReview]:
    """Oldest first. Merged stores can hold several of one triple."""
    found = records(quad for quad in quads if terms.is_ours(quad.subject, terms.REVIEW))
    return sorted(parsed(found, _review), key=lambda review: (review.time, str(review.triple)))


def merged_assertions(quads: Iterable[Quad]) -> set[Quad]:
    """The triples that runs asserted, and that a dump without named graphs has mixed with the user's."""
    strays = records(quad for quad in quads if not terms.is_ours(quad.graph_name))
    asserting = {record.node for record in strays if kb.ASSERTED_IN in record.values()}
    return set(
        parsed(
            (record for record in strays if record.values().get(kb.GENERATED_BY) in asserting),
            lambda record: placed(triple_of(record.values()), kb.ASSERTED_GRAPH, record.graph),
        )
    )
