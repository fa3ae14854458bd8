"""How close two entities are, by links of any predicate."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import lookup
from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import part


class Neighbours(NamedTuple):
    """Each entity's sorted neighbours. links, uint16 (2, entries), counts those that lead to each,
    and those back. A neighbour with a degree above `widest` says nothing as a common one.
    """

    lists: Lists
    links: Array
    widest: int


@part
def links_between(neighbours: Neighbours, entity: int, other: int) -> tuple[Any, Any]:
    """How many lead from the entity to the other, and how many back."""
    first, others = neighbours.lists
    at = lookup.first_not_below(others, first[entity], first[entity + 1], other)
    if at < first[entity + 1] and others[at] == other:
        return neighbours.links[0, at], neighbours.links[1, at]
    return np.uint16(0), np.uint16(0)


@part
def spread(neighbours: Neighbours, source: int, hidden: int, common: Array, near: Array) -> int:
    """Fill common[e] with Σ 1 / √degree of the neighbours that e shares with the source.

    One link between the source and `hidden` does not count. common: blank. The entities that get a sum
    are listed in `near`, which has a place to spare, and their number is returned.
    """
    (first, others), count = neighbours.lists, 0
    common[source] = 1  # only entities without a sum get listed
    for at in range(first[source], first[source + 1]):
        middle = others[at]
        degree = first[middle + 1] - first[middle]
        if degree <= neighbours.widest and neighbours.links[0, at] + neighbours.links[1, at] > (
            middle == hidden
        ):
            weight = np.float32(1 / np.sqrt(degree))
            for far in range(np.uint64(first[middle]), np.uint64(first[middle + 1])):
                entity = np.uint32(others[far])
                before, near[np.uint64(count)] = common[entity], entity
                common[entity] = before + weight
                count += before == 0
    common[source] = 0
    return count


@part
def wipe(common: Array, near: Array, count: int) -> None:
    for at in range(count):
        common[np.uint32(near[at])] = 0
