"""How close two entities are, by links of any predicate."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import lookup
from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import part


class Neighbours(NamedTuple):
    """Each entity's sorted neighbours. links (2, entries) counts those that lead to each, and those back.

    A neighbour with a degree above `widest` says nothing as a common one.
    """

    lists: Lists
    links: Array
    widest: int


@part
def links_between(neighbours: Neighbours, entity: int, other: int) -> Any:
    first, others = neighbours.lists
    at = lookup.first_not_below(others, first[entity], first[entity + 1], other)
    is_there = at < first[entity + 1] and others[at] == other
    return neighbours.links[0, at] + neighbours.links[1, at] if is_there else np.float32(0)


@part
def spread(neighbours: Neighbours, way: int, source: int, hidden: int, found: Array, near: Array) -> int:
    """Fill found[e] with the links from the source to e and back, and Σ 1 / √degree of common neighbours.

    way: 1 to take the links the other way round. One link from the source to `hidden` does not count.
    found: zeros, whose fourth column marks the rows that get filled. They are listed in `near`, which
    has a place to spare, and their number is returned.
    """
    (first, others), count = neighbours.lists, 0
    for at in range(first[source], first[source + 1]):
        middle = others[at]
        near[count] = middle
        count += found[middle, 3] == 0
        found[middle, 0] = neighbours.links[way, at] - (middle == hidden)
        found[middle, 1], found[middle, 3] = neighbours.links[1 - way, at], 1
        degree = first[middle + 1] - first[middle]
        if found[middle, 0] + found[middle, 1] > 0 and degree <= neighbours.widest:
            weight = np.float32(1 / np.sqrt(degree))
            for far in range(np.uint64(first[middle]), np.uint64(first[middle + 1])):
                entity = np.uint32(others[far])
                near[np.uint64(count)] = entity
                count += found[entity, 3] == 0
                found[entity, 2] += weight
                found[entity, 3] = 1
    found[source, 2] = 0
    return count


@part
def wipe(found: Array, near: Array, count: int) -> None:
    for at in range(count):
        for k in range(4):
            found[np.uint32(near[at]), k] = 0
