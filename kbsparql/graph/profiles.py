"""What surrounds each entity: the types and relations within one step, and its literals' tokens."""

import numpy as np
from scipy import sparse

from kbsparql.core import linear, pairs, profile
from kbsparql.core.arrays import Adjacency, Array, Lists, Weighted, ids
from kbsparql.core.profile import Block
from kbsparql.graph.tokens import Tokens
from kbsparql.once import built_once

WIDEST_COMMON_NEIGHBOUR = 200


def _present(counts: sparse.csr_array) -> sparse.csr_array:
    return (counts > 0).astype(np.float32)


def column_blocks(classes: int, relations: int, tokens: int) -> Array:
    """The Block of each profile column."""
    return np.repeat(list(Block), [classes, classes, relations, relations, relations, 1, tokens])


def neighbours_of(adjacency: Adjacency) -> pairs.Neighbours:
    """An entity is no neighbour of its own."""
    first_group, relation, first_edge, targets = adjacency
    count = len(first_group) - 1
    # The two halves of a number count the two ways.
    ways = np.repeat(np.where(relation & 1, np.uint32(1 << 16), np.uint32(1)), np.diff(first_edge))
    joined = sparse.csr_array((ways, targets.copy(), first_edge[first_group]), (count, count))
    joined.sum_duplicates()
    joined.data[joined.indices == np.repeat(np.arange(count, dtype=np.int32), np.diff(joined.indptr))] = 0
    joined.eliminate_zeros()
    by_way = np.stack([joined.data.astype(np.uint16), (joined.data >> 16).astype(np.uint16)])
    return pairs.Neighbours(Lists.of_rows(joined), by_way, WIDEST_COMMON_NEIGHBOUR)


def adjacent_of(neighbours: pairs.Neighbours) -> sparse.csr_array:
    offsets, entities = neighbours.lists
    return sparse.csr_array(
        (np.ones(len(entities), np.float32), entities, ids(offsets)), (len(offsets) - 1,) * 2
    )


def counted_rows(
    types: sparse.csr_array, counts: sparse.csr_array, adjacent: sparse.csr_array, tokens: Tokens
) -> Weighted:
    """The counts behind each entity's columns.

    counts (entities, relations) counts its edges; columns past the graph's relations are predicates with
    literal values.
    """
    parts = [
        types,
        adjacent @ types,
        counts,
        adjacent @ _present(counts),
        counts,
        sparse.csr_array(counts.sum(axis=1)[:, None]),
        tokens.held[:, tokens.common],
    ]
    counted = sparse.hstack(parts, format="csr", dtype=np.float32)
    del parts
    counted.sort_indices()
    return Weighted(Lists.of_rows(counted), counted.data)


class Profiles:
    """One sparse row per entity, from its `counted_rows`. blocks: see `column_blocks`."""

    def __init__(
        self, counted: Weighted, blocks: Array, neighbours: pairs.Neighbours, typing_relations: frozenset[int]
    ) -> None:
        self.blocks, self.neighbours, self.typing_relations = blocks, neighbours, typing_relations
        self.rows = profile.Rows(*counted, tuple(map(self.column, Block)))
        self._shape = len(counted.lists.offsets) - 1, len(blocks)

    def _with_values(self, values: Array) -> sparse.csr_array:
        offsets, columns = self.rows.columns
        return sparse.csr_array((values, columns, ids(offsets)), self._shape)

    @built_once
    def degree(self) -> Array:
        counts = self._with_values(self.rows.counts)[:, [self.column(Block.DEGREE)]]
        return counts.toarray().ravel().astype(np.float64)

    @built_once
    def matrix(self) -> sparse.csr_array:
        counts, columns = self.rows.counts, self.rows.columns.entities
        is_logged = np.isin(self.blocks, [Block.COUNTS, Block.DEGREE])[columns]
        return self._with_values(np.log1p(counts, out=np.ones_like(counts), where=is_logged))

    @built_once
    def by_column(self) -> Weighted:
        """The transposed `matrix`."""
        transposed = self.matrix.tocsc()
        return Weighted(Lists.of_rows(transposed), transposed.data)

    def weighed(self, weights: Array) -> Array:
        """matrix @ weights, for float32 (columns, k) weights that are mostly zero."""
        return linear.weigh_columns(self.by_column, weights, self._shape[0])

    def column(self, block: Block, index: int = 0) -> int:
        return int(np.searchsorted(self.blocks, block)) + index

    def without_edges(
        self, relation: int, sources: Array, answers: Array, bare: Array | None = None
    ) -> sparse.csr_array:
        """Each answer's row as it would be without its edge from the source. See `profile.without_edge`."""
        rows, is_bare = self.matrix[answers], np.zeros(len(answers), bool) if bare is None else bare
        profile.without_edges(
            self.rows, self.neighbours, int(relation), ids(sources), ids(answers), is_bare, rows.data
        )
        rows.eliminate_zeros()
        return rows
