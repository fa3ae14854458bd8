"""The flat structures that kernels take and return."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NOBODY = -1
"""Stands where an entity id is optional."""

_MANY_ROWS = 10_000
_BITS_OF_A_KEY = 62
_WHOLE_ROW = np.dtype((np.void, 12))


def ids(values: Any) -> Array:
    return np.ascontiguousarray(values, dtype=np.int32)


def aligned_bytes(count: int) -> Array:
    """Room that starts on a cache line. Otherwise each wide load would touch two."""
    room = np.empty(count + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:count]


def aligned(matrix: Array) -> Array:
    out = aligned_bytes(matrix.nbytes).view(matrix.dtype).reshape(matrix.shape)
    out[...] = matrix
    return out


def offsets_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def ranges(starts: Array, lengths: Array) -> Array:
    """The concatenation of arange(start, start + length) for each pair."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def _widths(columns: Sequence[Array]) -> list[int]:
    return [(int(column.max(initial=0)) + 1).bit_length() for column in columns]


def _packed(columns: Sequence[Array], widths: list[int]) -> Array:
    """Each row as one number, which sorts much faster. All is done in place, since graphs are large."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column, width in zip(columns, widths, strict=True):
        keys <<= width
        keys += column
        keys += 1
    return keys


def sorted_columns(*columns: Array) -> list[Array]:
    """These id columns, sorted by the first, then the next. They may hold NOBODY."""
    if sum(widths := _widths(columns)) > _BITS_OF_A_KEY:
        order = np.lexsort(columns[::-1])
        return [ids(column[order]) for column in columns]
    keys, out = _packed(columns, widths), []
    keys.sort()
    for width in reversed(widths):
        out.append(np.bitwise_and(keys, (1 << width) - 1, np.empty(len(keys), np.int32), casting="unsafe"))
        out[-1] -= 1
        keys >>= width
    return out[::-1]


def run_starts(*columns: Array) -> Array:
    """A mask of the rows that differ from the one before."""
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def distinct_rows(*columns: Array) -> Array:
    """The distinct rows of these id columns, sorted by the first column, then the next."""
    ordered = sorted_columns(*columns)
    is_first = run_starts(*ordered)
    return np.column_stack([column[is_first] for column in ordered])


def distinct(numbers: Array) -> Array:
    """As np.unique, which hashes, and then takes up to 70 times as long on a million numbers."""
    ordered = np.sort(numbers, axis=None)
    return ordered[run_starts(ordered)]


def union(numbers: Array, others: Array) -> Array:
    return distinct(np.append(numbers, others))


def distinct_except(numbers: Array, others: Array | int) -> Array:
    found = distinct(numbers)
    return found[~np.isin(found, others)]


def complete_rows(rows: Array) -> Array:
    """Those that hold no NOBODY."""
    return ids(rows[(rows != NOBODY).all(axis=1)])


def row_keys(rows: Array) -> Array:
    """Rows of three ids, ready for `rows_in`."""
    # The row of nobody spares the look-up an empty case.
    return np.sort(ids(np.vstack([rows, [NOBODY - 1] * 3])).view(_WHOLE_ROW).ravel())


def rows_in(rows: Array, keys: Array) -> Array:
    wanted = ids(rows).view(_WHOLE_ROW).ravel()
    return keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted


def rows_among(rows: Array, others: Array) -> Array:
    """Whether each row of three ids is one of the others."""
    if len(rows) + len(others) < _MANY_ROWS:
        return rows_in(rows, row_keys(others))
    widths = np.maximum(_widths(list(rows.T)), _widths(list(others.T))).tolist()
    if sum(widths) > _BITS_OF_A_KEY or not len(others):
        return rows_in(rows, row_keys(others))
    wanted, keys = _packed(list(rows.T), widths), _packed(list(others.T), widths)
    keys.sort()
    return keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted


class Lists(NamedTuple):
    """One list of entities per query: list i is entities[offsets[i]:offsets[i + 1]]."""

    offsets: Array
    entities: Array

    @staticmethod
    def grouped(owners: Array, entities: Array, count: int) -> Lists:
        """Build from entities that are sorted by the query that owns them."""
        return Lists(offsets_of(np.bincount(owners, minlength=count)), ids(entities))

    @staticmethod
    def empty(count: int) -> Lists:
        return Lists(np.zeros(count + 1, np.int64), ids([]))

    @staticmethod
    def singles(entities: Array) -> Lists:
        return Lists(np.arange(len(entities) + 1, dtype=np.int64), ids(entities))

    @staticmethod
    def of_rows(matrix: Any) -> Lists:
        """The columns that each row of a CSR matrix has, in order."""
        matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        return Lists(matrix.indptr.astype(np.int64), ids(matrix.indices))

    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths())

    def part(self, block: slice) -> Lists:
        offsets = self.offsets[block.start : block.stop + 1]
        return Lists(offsets - offsets[0], self.entities[offsets[0] : offsets[-1]])

    def chosen(self, owners: Array) -> Lists:
        lengths = self.offsets[owners + 1] - self.offsets[owners]
        return Lists(offsets_of(lengths), self.entities[ranges(self.offsets[owners], lengths)])

    def without(self, one_each: Array) -> Lists:
        owners = self.owners()
        keep = self.entities != one_each[owners]
        return Lists.grouped(owners[keep], self.entities[keep], len(one_each))


class Weighted(NamedTuple):
    """The rows of a sparse matrix: `lists` has their columns, and `values` a float32 for each."""

    lists: Lists
    values: Array


class Adjacency(NamedTuple):
    """Edges sorted by entity, relation and target. Predicate p is relation 2p, its inverse 2p + 1.

    A group is the edges of one entity and relation. Entity e owns groups first_group[e] up to
    first_group[e + 1], and group g owns targets[first_edge[g]:first_edge[g + 1]].
    """

    first_group: Array
    relation: Array
    first_edge: Array
    targets: Array


class Steps(NamedTuple):
    """The same edges, sorted by relation, entity and target, so that a step of a walk needs no search.

    directory[r, e // 32] is a uint64. Its bit e mod 32 is set if entity e has relation r, and its
    upper half counts the groups before those of its 32 entities.
    """

    directory: Array
    first_edge: Array
    targets: Array


class Trie(NamedTuple):
    """Paths that share prefixes. Node 0 is the empty path, and parents come before children."""

    parent: Array
    relation: Array


class Reach(NamedTuple):
    """Where walks end. Cell c = query * nodes + node spans offsets[c]:offsets[c + 1]."""

    offsets: Array
    entities: Array
    probability: Array


class Examples(NamedTuple):
    """Training examples for a softmax. Example i owns rows first_row[i]:first_row[i + 1].

    Its first row is the true answer and the others are rivals. Rows are a CSR matrix of features.
    `bias` is a fixed part of each row's score, which includes the log of how many rivals a
    sampled row stands for.
    """

    first_row: Array
    bias: Array
    first_entry: Array
    columns: Array
    values: Array
