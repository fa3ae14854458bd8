"""What surrounds each entity: the types and relations within one step, and its literals' tokens."""

import numpy as np
from scipy import sparse

from kbsparql.core import linear, pairs, profile
from kbsparql.core.arrays import Adjacency, Array, Lists, ids
from kbsparql.core.profile import Block
from kbsparql.graph.tokens import Tokens

_WIDEST_COMMON_NEIGHBOUR = 200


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
    return pairs.Neighbours(Lists.of_rows(joined), by_way, _WIDEST_COMMON_NEIGHBOUR)


def adjacent_of(neighbours: pairs.Neighbours) -> sparse.csr_array:
    offsets, entities = neighbours.lists
    return sparse.csr_array(
        (np.ones(len(entities), np.float32), entities, ids(offsets)), (len(offsets) - 1,) * 2
    )


class Profiles:
    """One sparse row per entity.

    types (entities, classes) is 0 or 1. counts (entities, relations) counts the entity's edges;
    columns past the graph's relations are predicates with literal values.
    """

    def __init__(
        self,
        types: sparse.csr_array,
        counts: sparse.csr_array,
        neighbours: pairs.Neighbours,
        typing_relations: frozenset[int],
        tokens: Tokens,
        looks_around: bool,
    ) -> None:
        self.neighbours = neighbours
        self.types, self.tokens, self.typing_relations = types, tokens, typing_relations
        self.degree = counts.sum(axis=1).astype(np.float64)
        self.blocks = column_blocks(types.shape[1], counts.shape[1], len(tokens.common))
        adjacent = (
            adjacent_of(neighbours)
            if looks_around
            else sparse.csr_array((len(self.degree),) * 2, dtype=np.float32)
        )
        parts = [
            types,
            adjacent @ types,
            counts,
            adjacent @ _present(counts),
            counts,
            sparse.csr_array(self.degree[:, None]),
            tokens.held[:, tokens.common],
        ]
        counted = sparse.hstack(parts, format="csr", dtype=np.float32)
        del parts, adjacent
        counted.sort_indices()
        self.rows = profile.Rows(Lists.of_rows(counted), counted.data, tuple(map(self.column, Block)))
        is_logged = np.isin(self.blocks, [Block.COUNTS, Block.DEGREE])[counted.indices]
        values = np.log1p(counted.data, out=np.ones_like(counted.data), where=is_logged)
        self.matrix = sparse.csr_array((values, counted.indices, counted.indptr), counted.shape)
        self._by_column = self.matrix.tocsc()

    def weighed(self, weights: Array) -> Array:
        """matrix @ weights, for weights that are mostly zero."""
        matrix = self._by_column
        return linear.weigh_columns(matrix.indptr, matrix.indices, matrix.data, weights, matrix.shape[0])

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
