"""What surrounds each entity: the types and relations within one step, and its literals' tokens."""

from enum import IntEnum

import numpy as np
from scipy import sparse

from kbsparql.core import linear, pairs
from kbsparql.core.arrays import Array, Lists, ids
from kbsparql.graph.tokens import Tokens

_WIDEST_COMMON_NEIGHBOUR = 200
_FEW_EDGES = 2


class Block(IntEnum):
    """The groups of columns in a profile, in order."""

    OWN_TYPES = 0
    NEAR_TYPES = 1
    OWN_RELATIONS = 2
    NEAR_RELATIONS = 3
    COUNTS = 4
    DEGREE = 5
    TOKENS = 6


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
        self._links_by_way = outgoing, neighbours.data - outgoing
        self.types, self._counts, self._neighbours = types.sorted_indices(), counts, neighbours
        self.tokens, self._common_tokens = tokens, tokens.held[:, tokens.common]
        self._neighbour_lists = Lists(neighbours.indptr.astype(np.int64), ids(neighbours.indices))
        self.typing_relations = typing_relations
        self.degree = counts.sum(axis=1).astype(np.float64)
        adjacent = _present(neighbours)
        self._near_types = adjacent @ types
        self._near_relations = adjacent @ _present(counts)
        self.blocks = column_blocks(types.shape[1], counts.shape[1], len(tokens.common))
        self.matrix = self._assemble(
            types, self._near_types, counts, self._near_relations, self._common_tokens
        )
        self._by_column = self.matrix.tocsc()

    def weighed(self, weights: Array) -> Array:
        """matrix @ weights, for weights that are mostly zero."""
        matrix = self._by_column
        return linear.weigh_columns(matrix.indptr, matrix.indices, matrix.data, weights, matrix.shape[0])

    def closeness(self, relation: int, sources: Array, hidden: Array, rows: Lists) -> Array:
        """See `pairs.closeness`. A link leads from the source if it runs the way of this relation."""
        links = self._links_by_way[relation & 1], self._links_by_way[1 - (relation & 1)]
        return pairs.closeness(self._neighbour_lists, *links, sources, hidden, rows, _WIDEST_COMMON_NEIGHBOUR)

    def column(self, block: Block, index: int = 0) -> int:
        return int(np.searchsorted(self.blocks, block)) + index

    def without_edges(
        self, relation: int, sources: Array, answers: Array, bare: Array | None = None
    ) -> sparse.csr_array:
        """Each answer's row as it would be without its edge from the source.

        A `bare` answer also does without its few other edges of this relation.
        For the typing relations the type columns still hold the edge, and must not be used.
        """
        shape = (len(answers), self._counts.shape[1])

        def at(column: int, amounts: Array) -> sparse.csr_array:
            columns = np.full(len(answers), column, np.int32)
            offsets = np.arange(len(answers) + 1, dtype=np.int32)
            return sparse.csr_array((amounts.astype(np.float32), columns, offsets), shape=shape)

        loop = sources == answers
        counts = self._counts[answers] - at(relation ^ 1, np.ones(len(answers))) - at(relation, loop)
        if bare is not None:
            others = counts[:, [relation ^ 1]].toarray().ravel()
            counts -= at(relation ^ 1, others * (bare & (others <= _FEW_EDGES)))
        shared = self._neighbours[answers, sources]
        parted = sparse.diags_array((shared == 1).astype(np.float32))
        source_counts = self._counts[sources]
        only_edge = source_counts[:, [relation]].toarray().ravel() == 1
        lost = parted @ _present(source_counts) + at(relation, (shared > 1) & only_edge)
        return self._assemble(
            self.types[answers],
            self._near_types[answers] - parted @ self.types[sources],
            counts,
            self._near_relations[answers] - lost,
            self._common_tokens[answers],
        )

    @staticmethod
    def _assemble(
        types: sparse.csr_array,
        near_types: sparse.csr_array,
        counts: sparse.csr_array,
        near_relations: sparse.csr_array,
        tokens: sparse.csr_array,
    ) -> sparse.csr_array:
        degree = sparse.csr_array(np.log1p(counts.sum(axis=1))[:, None])
        parts = [
            types,
            _present(near_types),
            _present(counts),
            _present(near_relations),
            counts.log1p(),
            degree,
            tokens,
        ]
        rows = sparse.hstack(parts, format="csr", dtype=np.float32)
        rows.sort_indices()
        return rows
