"""Finding the links that restate a triple."""

from typing import NamedTuple

import numpy as np

from kbsparql.core import lookup
from kbsparql.core.arrays import NOBODY, Array, Lists
from kbsparql.core.jit import kernel, part


class Retellings(NamedTuple):
    """thing: a number per entity, which its copies share. joined: per thing, the sorted things that a
    link joins it to, with that `link` and its `way`. twins: per predicate, the ways that restate it.
    first_type: where each entity's type links start. above: per class, itself and its superclasses.
    """

    links: Array
    thing: Array
    joined: Lists
    link: Array
    way: Array
    twins: Lists
    type_predicate: int
    first_type: Array
    above: Lists


@part
def restating(told: Retellings, subject: int, predicate: int, object: int, out: Array) -> int:
    """How many other links restate the triple. Each one's row and way go in `out`, as far as it has room.

    A related type has the way NOBODY.
    """
    links, count, far = told.links, 0, told.thing[object]
    first, end = told.joined.offsets[told.thing[subject]], told.joined.offsets[told.thing[subject] + 1]
    for at in range(lookup.first_not_below(told.joined.entities, first, end, far), end):
        if told.joined.entities[at] != far:
            break
        row = told.link[at]
        is_itself = links[row, 0] == subject and links[row, 1] == predicate and links[row, 2] == object
        if lookup.is_listed(told.twins, predicate, told.way[at]) and not is_itself:
            if count < len(out):
                out[count, 0], out[count, 1] = row, told.way[at]
            count += 1
    if predicate == told.type_predicate:
        for row in range(told.first_type[subject], told.first_type[subject + 1]):
            other = links[row, 2]
            if other != object and (
                lookup.is_listed(told.above, object, other) or lookup.is_listed(told.above, other, object)
            ):
                if count < len(out):
                    out[count, 0], out[count, 1] = row, NOBODY
                count += 1
    return count


@kernel
def restating_each(told: Retellings, triples: Array, out: Array) -> Array:
    """`restating` for each triple, one after the other in `out`."""
    counts, size = np.empty(len(triples), np.int64), 0
    for i in range(len(triples)):
        counts[i] = restating(told, triples[i, 0], triples[i, 1], triples[i, 2], out[size:])
        size += counts[i]
    return counts
