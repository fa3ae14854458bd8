"""What surrounds each entity: the types and relations within one step, and its literals' tokens."""

import numpy as np
from scipy import sparse

from kbsparql.core import linear, pairs, profile
from kbsparql.core.arrays import Array, Lists, ids
from kbsparql.core.profile import Block
from kbsparql.graph.tokens import Tokens

_WIDEST_COMMON_NEIGHBOUR = 200


def _present(counts: sparse.csr_array) -> sparse.csr_array:
    return (counts > 0).astype(np.float32)


def column_blocks(classes: int, relations: int, tokens: int) -> Array:
    """The Block of each profile column."""
    return np.repeat(list(Block), [classes, classes, relations, relations, relations, 1, tokens])


class Profiles:
    """One sparse row per entity.

    types (entities, classes) is 0 or 1. counts (entities, relations) counts the entity's edges;
    columns past the graph's relations are predicates with literal values. links
    (entities, entities) counts the links from a subject to a different object.
    """

    def __init__(
        self,
        types: sparse.csr_array,
        counts: sparse.csr_array,
        links: sparse.csr_array,
        typing_relations: frozenset[int],
        tokens: Tokens,
    ) -> None:
        neighbours = (links + links.T).tocsr()
        neighbours.sort_indices()
        outgoing = (neighbours + links).sorted_indices().data - neighbours.data
        by_way = np.stack([outgoing, neighbours.data - outgoing])
        self.neighbours = pairs.Neighbours(Lists.of_rows(neighbours), by_way, _WIDEST_COMMON_NEIGHBOUR)
        self.types, self.tokens, self.typing_relations = types.sorted_indices(), tokens, typing_relations
        self.degree = counts.sum(axis=1).astype(np.float64)
        self.blocks = column_blocks(types.shape[1], counts.shape[1], len(tokens.common))
        adjacent = _present(neighbours)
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
