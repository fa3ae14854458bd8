"""What rules a triple out."""

from typing import NamedTuple

import numpy as np

from kbsparql.core import lookup, walk
from kbsparql.core.arrays import Array, Lists, Steps
from kbsparql.core.jit import kernel, part

NONE, DENIED, SECOND_VALUE, WRONG_WAY, DISJOINT, MISPLACED = range(6)


class Bars(NamedTuple):
    """The constraints on one predicate.

    denied: sorted subject << 32 | object. rivals: for each direction, the relations with which it
    shares a single answer. opposed: the relations that must not lead back.
    members: per entity, its classes that are disjoint with any; no lists if none are declared.
    excluded: the classes that the subject and the object must not be in. excluded_by_object: per
    entity, more such classes for its subjects; no lists unless the predicate gives types.
    """

    steps: Steps
    denied: Array
    may_be_subject: Array
    may_be_object: Array
    rivals: Lists
    opposed: Array
    bars_loops: bool
    members: Lists
    excluded: Lists
    excluded_by_object: Lists


@part
def objection(bars: Bars, subject: int, object: int) -> int:
    """The weightiest one to the triple, were it not stated."""
    if lookup.holds(bars.denied, 0, len(bars.denied), subject * 2**32 | object):
        return DENIED
    if not (bars.may_be_subject[subject] and bars.may_be_object[object]):
        return MISPLACED
    for at in range(len(bars.rivals.entities)):
        source, answer = (subject, object) if at < bars.rivals.offsets[1] else (object, subject)
        first, last = walk.edges_of(bars.steps, bars.rivals.entities[at], source)
        if last - first > lookup.holds(bars.steps.targets, first, last, answer):
            return SECOND_VALUE
    if bars.bars_loops and subject == object:
        return WRONG_WAY
    for at in range(len(bars.opposed)):
        if walk.has_edge(bars.steps, bars.opposed[at], object, subject):
            return WRONG_WAY
    members, by_object = bars.members, bars.excluded_by_object
    is_mixed = len(members.offsets) > 1 and (
        lookup.share_any(members, subject, bars.excluded, 0)
        or lookup.share_any(members, object, bars.excluded, 1)
        or (len(by_object.offsets) > 1 and lookup.share_any(members, subject, by_object, object))
    )
    return DISJOINT if is_mixed else NONE


@kernel
def objections(bars: Bars, subjects: Array, objects: Array) -> Array:
    out = np.empty(len(subjects), np.int8)
    for i in range(len(subjects)):
        out[i] = objection(bars, subjects[i], objects[i])
    return out
