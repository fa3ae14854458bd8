"""Products with one predicate's adjacency matrix, at a cost that only its own links decide."""

from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, Lists, ids, offsets_of
from kbsparql.core.jit import vector_kernel


class Slice(NamedTuple):
    """The rows of a 0/1 matrix that are not empty: row owners[i] has its ones at list i of `links`."""

    owners: Array
    links: Lists
    is_transposed: bool  # whether the owners are the objects

    @staticmethod
    def of(subjects: Array, objects: Array) -> Slice:
        """Owned by the side with fewer entities, since each owner costs rank² and each link only rank."""
        is_transposed = _distinct(objects) < _distinct(subjects)
        rows, columns = (objects, subjects) if is_transposed else (subjects, objects)
        cells = np.sort(rows.astype(np.int64) << 32 | columns)
        cells = cells[np.diff(cells, prepend=-1) != 0]
        owners, lengths = np.unique(cells >> 32, return_counts=True)
        return Slice(ids(owners), Lists(offsets_of(lengths), ids(cells & 0xFFFFFFFF)), is_transposed)


def _distinct(entities: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(entities), prepend=-1)))


def slices_of(triples: Array, predicate_count: int) -> list[Slice]:
    """One for each predicate, from rows of subject, predicate and object. A repeated row counts once."""
    order = np.argsort(triples[:, 1], kind="stable")
    ends = np.cumsum(np.bincount(triples[:, 1], minlength=predicate_count))
    return [Slice.of(triples[own, 0], triples[own, 2]) for own in np.split(order, ends)[:-1]]


@vector_kernel
def gathered(links: Lists, A: Array) -> Array:
    """For each list, the sum of its entities' rows of A."""
    out = np.zeros((len(links.offsets) - 1, A.shape[1]), np.float32)
    for i in range(len(out)):
        total = out[i]
        for at in range(links.offsets[i], links.offsets[i + 1]):
            row = A[links.entities[at]]
            for k in range(len(row)):
                total[k] += row[k]
    return out


@vector_kernel
def spread(owners: Array, links: Lists, to_owners: Array, to_linked: Array, out: Array) -> None:
    """Add to_owners[i] to the row of owners[i], and to_linked[i] to the row of each entity in list i."""
    for i in range(len(owners)):
        row, addend = out[owners[i]], to_owners[i]
        for k in range(len(row)):
            row[k] += addend[k]
        addend = to_linked[i]
        for at in range(links.offsets[i], links.offsets[i + 1]):
            row = out[links.entities[at]]
            for k in range(len(row)):
                row[k] += addend[k]
