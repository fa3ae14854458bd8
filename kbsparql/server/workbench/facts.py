"""An entity's stated triples, a few of each predicate at a time."""

import itertools
from http import HTTPStatus
from typing import Any, NamedTuple

from pyoxigraph import NamedNode, Triple, Variable

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, ids
from kbsparql.server.edition import Edition
from kbsparql.server.refusal import Refusal
from kbsparql.store.quads import DEFAULT

PAGE_SIZE = 50
_PREVIEW, _LEAST_PREVIEW, _ROOM = 8, 3, 200
_MOST_SORTED = 1000
_COUNTING = "SELECT ?it ?p (COUNT(*) AS ?n) {{ {} }} GROUP BY ?it ?p"
_PATTERNS = {False: "?it ?p ?other", True: "?other ?p ?it"}


class Group(NamedTuple):
    """The triples of one predicate and direction. `triples` are those from `start` on that are shown."""

    predicate: NamedNode
    is_incoming: bool
    total: int
    start: int
    triples: list[Triple]


def entity_named(key: str) -> terms.Entity:
    try:
        if not key.startswith(terms.LITERAL_START):
            return terms.node_of(key)  # type: ignore[return-value]
    except ValueError:
        pass
    raise _missing(key)


def _missing(key: str) -> Refusal:
    return Refusal(HTTPStatus.NOT_FOUND, f"The graph says nothing about “{key}”.")


def _totals(edition: Edition, entity: terms.Entity) -> dict[tuple[NamedNode, bool], int]:
    """From the store, since the model lacks literals and the predicates that it was not trained on."""
    totals: dict[tuple[NamedNode, bool], int] = {}
    for is_incoming, pattern in _PATTERNS.items():
        rows: Any = edition.union.engine.query(
            _COUNTING.format(pattern), substitutions={Variable("it"): entity}
        )
        totals |= {(row["p"], is_incoming): int(row["n"].value) for row in rows}
    return totals


def _filled(edition: Edition, entity: terms.Entity, group: Group, size: int) -> Group:
    model, (predicate, is_incoming, total, start, _) = edition.recent_model(), group
    names, graph, part = model.names, model.snapshot.graph, slice(start, start + size)
    source, number = names.find(entity, "entity"), names.find(predicate, "predicate")
    known = ids([])
    if NOBODY not in (source, number):
        known = graph.answers(2 * number + is_incoming, ids([source])).entities
    if len(known) == total and edition.trained:  # the model has them in order, and can start anywhere
        others: list[Any] = list(map(names.entity_term, known[part].tolist()))
        ends: list[Any] = [(other, entity) if is_incoming else (entity, other) for other in others]
        return group._replace(triples=[Triple(subject, predicate, object) for subject, object in ends])
    subject, object = (None, entity) if is_incoming else (entity, None)
    quads: Any = edition.union.engine.quads_for_pattern(subject, predicate, object, DEFAULT)
    if total <= _MOST_SORTED:
        quads = sorted(quads, key=str)
    return group._replace(triples=[quad.triple for quad in itertools.islice(quads, part.start, part.stop)])


def groups(edition: Edition, entity: terms.Entity, out: str, into: str, page: str) -> list[Group]:
    """The first few of every group. Or one page of the predicate `out` of the entity, or `into` it."""
    found = [Group(*kind, total, 0, []) for kind, total in _totals(edition, entity).items()]
    if not found:
        raise _missing(terms.key_of(entity))
    if out or into:
        found = [it for it in found if it.predicate.value == (into if it.is_incoming else out)][:1]
        if not found:
            raise Refusal(HTTPStatus.NOT_FOUND, f"That entity has no facts with the predicate {out or into}.")
        wanted = int(page[:12]) if page.isdecimal() else 1
        start = max(0, min(wanted - 1, (found[0].total - 1) // PAGE_SIZE)) * PAGE_SIZE
        return [_filled(edition, entity, found[0]._replace(start=start), PAGE_SIZE)]
    model, size = edition.recent_model(), max(_LEAST_PREVIEW, min(_PREVIEW, _ROOM // len(found)))
    first = model.snapshot.conventions.type_predicate
    found.sort(key=lambda it: (it.predicate.value != first, model.names.label(it.predicate).casefold()))
    # A link to one more would take as much room as that one.
    return [_filled(edition, entity, it, size + (it.total == size + 1)) for it in found]
