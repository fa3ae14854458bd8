"""Entity types: rdf:type/rdfs:subClassOf*."""

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, distinct


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """A float32 matrix that counts each (row, column) pair."""
    index = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), np.float32), index), shape=shape)


def reachable(starts: Array, steps: sparse.csr_array) -> sparse.csr_array:
    """Entry (a, b) is 1 if a is a start, and zero or more steps lead from it to b. Cycles are fine."""
    starts = distinct(starts)
    found = frontier = incidence(starts, starts, steps.shape)
    while frontier.nnz:
        reached = (frontier @ steps).sign()
        frontier = reached - reached.multiply(found)
        found = found + frontier
    return found


def type_closure(
    entity_count: int, typed: tuple[Array, Array], subclass: tuple[Array, Array]
) -> sparse.csr_array:
    """Entry (e, c) is 1 if entity e is an instance of entity c or of a subclass."""
    shape = (entity_count, entity_count)
    return (incidence(*typed, shape) @ reachable(typed[1], incidence(*subclass, shape))).sign()
