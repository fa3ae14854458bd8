"""How close two entities are, by links of any predicate."""

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import kernel


@kernel
def closeness(
    neighbours: Lists, links: Array, sources: Array, hidden: Array, rows: Lists, widest: int
) -> Array:
    """For each entity in list i: its links to sources[i], and Σ 1 / √degree over their common neighbours.

    links: how many join each entity to each of its neighbours. One link from sources[i] to hidden[i]
    does not count, nor does a common neighbour of a degree above `widest`.
    """
    first, others = neighbours
    out = np.zeros((len(rows.entities), 2), np.float32)
    direct = np.zeros(len(first), np.float32)
    shared = np.zeros(len(first), np.float32)
    for query in range(len(sources)):
        source = sources[query]
        for row in range(rows.offsets[query], rows.offsets[query + 1]):
            direct[rows.entities[row]] = shared[rows.entities[row]] = 0.0
        for at in range(first[source], first[source + 1]):
            middle = others[at]
            direct[middle] = links[at] - (middle == hidden[query])
            degree = first[middle + 1] - first[middle]
            if direct[middle] > 0 and degree <= widest:
                weight = np.float32(1 / np.sqrt(degree))
                for far in range(np.uint64(first[middle]), np.uint64(first[middle + 1])):
                    shared[np.uint32(others[far])] += weight
        shared[source] = 0.0
        for row in range(rows.offsets[query], rows.offsets[query + 1]):
            out[row, 0], out[row, 1] = direct[rows.entities[row]], shared[rows.entities[row]]
    return out
