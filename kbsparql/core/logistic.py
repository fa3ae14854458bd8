"""The logistic loss of RESCAL (Nickel and Tresp 2013), on some rows of one predicate's adjacency matrix."""

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import vector_kernel
from kbsparql.core.linear import exp_below_zero
from kbsparql.core.rescal import dot


@vector_kernel
def _sigmoid(x: np.float32) -> np.float32:
    small = exp_below_zero(-abs(x))
    return (np.float32(1) if x > 0 else small) / (np.float32(1) + small)


@vector_kernel
def gradients(
    rows: Array,
    core: Array,
    offset: np.float32,
    links: Lists,
    weights: Array,
    rivals: Array,
    rival_weights: Array,
) -> tuple[Array, Array]:
    """The gradient for `rows` and for the core, where a cell's log-odds are a_i @ core @ a_j + offset.

    rows: the factors of the matrix's rows, of links.entities and of the rivals, stacked.
    Each link is a one. Every other cell of a row and a rival is a zero, which counts as often as
    the product of their weights. The rivals are sorted.
    """
    count, ones = len(weights), len(links.entities)
    heads, tails, others = rows[:count], rows[count : count + ones], rows[count + ones :]
    queries = np.dot(heads, core)
    slopes = np.dot(queries, others.T)
    for i in range(count):
        row, weight = slopes[i], weights[i]
        for j in range(len(row)):
            row[j] = _sigmoid(row[j] + offset) * weight * rival_weights[j]
        for at in range(links.offsets[i], links.offsets[i + 1]):
            place = np.searchsorted(rivals, links.entities[at])
            if place < len(rivals) and rivals[place] == links.entities[at]:
                row[place] = 0
    at_rows, at_queries = np.empty_like(rows), np.dot(slopes, others)
    for i in range(count):
        for at in range(links.offsets[i], links.offsets[i + 1]):
            slope = -_sigmoid(-dot(queries[i], tails[at]) - offset)
            for k in range(len(core)):
                at_queries[i, k] += slope * tails[at, k]
                at_rows[count + at, k] = slope * queries[i, k]
    np.dot(at_queries, core.T, at_rows[:count])
    np.dot(slopes.T, queries, at_rows[count + ones :])
    return at_rows, np.dot(heads.T, at_queries)
