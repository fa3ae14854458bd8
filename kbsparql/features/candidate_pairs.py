"""The pairs of entities that are worth comparing: each entity with the few that share its rarest marks."""

import numpy as np
from scipy import sparse

from kbsparql.core import matching
from kbsparql.core.arrays import Array, complete_rows, ids
from kbsparql.graph.descriptions import rarity
from kbsparql.graph.identities import pair_keys
from kbsparql.parallel import Workers, blocks

PER_ENTITY = 10
BUDGET = 1500
_BLOCK = 4096


def rows_of(matrix: sparse.csr_array) -> matching.Rows:
    matrix = matrix.sorted_indices()
    return matching.Rows(matrix.indptr.astype(np.int64), ids(matrix.indices), matrix.data.astype(np.float32))


def scaled_rows(matrix: sparse.csr_array, lengths: Array) -> sparse.csr_array:
    return sparse.diags_array(1 / np.maximum(lengths, 1e-9), dtype=np.float32) @ matrix


def sharing(marks: sparse.csr_array, workers: Workers) -> Array:
    """The keys of such pairs. marks: (entities, any), above 0 where an entity has a mark."""
    count = marks.shape[0]
    holders = np.bincount(marks.indices, minlength=marks.shape[1])
    shared = np.flatnonzero((holders > 1) & (holders <= BUDGET))
    weighed = marks @ sparse.diags_array(rarity(holders, count) ** 2)
    weighed = scaled_rows(weighed, np.sqrt(weighed.power(2).sum(axis=1)))
    weighed = weighed[:, shared[np.argsort(holders[shared], kind="stable")]]
    held, held_by = rows_of(weighed), rows_of(weighed.T.tocsr())
    found = np.empty((count, PER_ENTITY), np.int32)
    workers.map(
        lambda block: matching.nearest(held, held_by, block.start, BUDGET, found[block]),
        blocks(count, _BLOCK),
        "Candidates",
    )
    return pair_keys(complete_rows(np.column_stack([np.repeat(np.arange(count), PER_ENTITY), found.ravel()])))
