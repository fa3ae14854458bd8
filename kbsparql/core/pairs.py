"""How close two entities are, by links of any predicate."""

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import kernel


@kernel
def closeness(
    neighbours: Lists, along: Array, against: Array, sources: Array, hidden: Array, rows: Lists, widest: int
) -> Array:
    """For each entity in list i: its links from and to sources[i], and Σ 1 / √degree of common neighbours.

    along, against: how many links lead from each entity to each of its neighbours, and back. One
    link from sources[i] to hidden[i] does not count, nor does a neighbour of a degree above `widest`.
    """
    first, others = neighbours
    out = np.zeros((len(rows.entities), 3), np.float32)
    found = np.zeros((len(first), 3), np.float32)
    for query in range(len(sources)):
        source = sources[query]
        for row in range(rows.offsets[query], rows.offsets[query + 1]):
            for k in range(3):
                found[rows.entities[row], k] = 0.0
        for at in range(first[source], first[source + 1]):
            middle = others[at]
            found[middle, 0], found[middle, 1] = along[at] - (middle == hidden[query]), against[at]
            degree = first[middle + 1] - first[middle]
            if found[middle, 0] + found[middle, 1] > 0 and degree <= widest:
                weight = np.float32(1 / np.sqrt(degree))
                for far in range(np.uint64(first[middle]), np.uint64(first[middle + 1])):
                    found[np.uint32(others[far]), 2] += weight
        found[source, 2] = 0.0
        for row in range(rows.offsets[query], rows.offsets[query + 1]):
            for k in range(3):
                out[row, k] = found[rows.entities[row], k]
    return out
