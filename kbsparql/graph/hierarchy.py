"""Entity types: rdf:type/rdfs:subClassOf*."""

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """A float32 matrix that counts each (row, column) pair."""
    index = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), np.float32), index), shape=shape)


def type_closure(
    entity_count: int, typed: tuple[Array, Array], subclass: tuple[Array, Array]
) -> sparse.csr_array:
    """Entry (e, c) is 1 if entity e is an instance of entity c or of a subclass. Cycles are fine."""
    shape = (entity_count, entity_count)
    direct, parents = incidence(*typed, shape), incidence(*subclass, shape)
    used = np.unique(typed[1])
    ancestors = frontier = incidence(used, used, shape)
    while frontier.nnz:
        reached = (frontier @ parents).sign()
        frontier = reached - reached.multiply(ancestors)
        ancestors = ancestors + frontier
    return (direct @ ancestors).sign()
