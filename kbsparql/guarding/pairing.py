"""Telling which of a change's removals an addition is meant to replace."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Any

from pyoxigraph import BlankNode, Quad, Triple

from kbsparql.store.change import Change

_MOST_TO_WAIT_FOR = 8  # or a bulk change would be recorded at the square of its size


def _likenesses(quad: Quad) -> list[list[Hashable]]:
    """What another triple may have in common with this one, the most telling first."""
    subject, predicate, object = quad.triple
    return [
        [quad.triple],
        [("value of", subject, predicate)],
        [frozenset((subject, object))],
        [("holder of", predicate, object)],
        [subject, object],
        [("predicate", predicate)],
    ]


def _blank_nodes(quad: Quad) -> Iterator[Any]:
    return (term for term in quad.triple if isinstance(term, BlankNode))


def waiting_for(change: Change, held: Collection[Triple]) -> dict[Quad, list[Triple]]:
    """Each removal that one of the held triples is to replace, with those triples.

    A removal goes with the additions that are most like it. A blank node's removals stay together.
    """
    alike: dict[Hashable, dict[Triple, None]] = defaultdict(dict)
    for quad in change.added if change.removed else ():
        for key in (*keys for keys in _likenesses(quad)):
            if len(found := alike[key]) < _MOST_TO_WAIT_FOR and quad.triple in held:
                found[quad.triple] = None
    waiting: dict[Quad, list[Triple]] = {}
    describing = defaultdict(list)
    for quad in change.removed:
        shared = ([alike[key] for key in keys if key in alike] for keys in _likenesses(quad))
        if triples := [*found for found in next(filter(None, shared), [])]:
            waiting[quad] = list(dict.fromkeys(triples))
        for node in _blank_nodes(quad):
            describing[node].append(quad)
    unseen = list(waiting)
    while unseen:
        quad = unseen.pop()
        for other in (*describing.pop(node, ()) for node in _blank_nodes(quad)):
            if other not in waiting:
                waiting[other] = waiting[quad]
                unseen.append(other)
    return waiting
