"""Finding an id in sorted lists and in hash tables."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.core.jit import kernel, part

_SPREAD = np.uint64(2654435761)


@part
def first_not_below(values: Array, low: int, high: int, wanted: int) -> int:
    """The first place from `low` on, and at most `high`, whose value is not below the wanted one."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low


@part
def holds(values: Array, low: int, high: int, wanted: int) -> bool:
    at = first_not_below(values, low, high, wanted)
    return bool(at < high and values[at] == wanted)


@part
def is_listed(lists: Lists, owner: int, wanted: int) -> bool:
    return holds(lists.entities, lists.offsets[owner], lists.offsets[owner + 1], wanted)


@part
def share_any(few: Lists, owner: int, others: Lists, other: int) -> bool:
    for at in range(few.offsets[owner], few.offsets[owner + 1]):
        if is_listed(others, other, few.entities[at]):
            return True
    return False


class Table(NamedTuple):
    """A hash table from entities to rows of float32. keys: by bucket. The last row is zeros."""

    first: Array
    keys: Array
    rows: Array


@part
def _bucket(entity: Any, buckets: int) -> Any:
    return (np.uint64(entity) * _SPREAD & np.uint64(0xFFFFFFFF)) * np.uint64(buckets) >> np.uint64(32)


@part
def place(of: Table, entity: int) -> int:
    """The entity's row, or the last if it has none."""
    bucket, found = _bucket(entity, len(of.first) - 1), len(of.keys)
    for at in range(of.first[bucket], of.first[bucket + np.uint64(1)]):
        found = at if of.keys[at] == entity else found
    return found


@kernel
def table(entities: Array, columns: Array) -> Table:
    """columns: a value of each entity in each row. A counting sort, which has no branch to mispredict."""
    count, buckets = len(entities), len(entities) // 2 + 1
    first, keys = np.zeros(buckets + 1, np.int32), np.empty(count, np.int32)
    rows = np.empty((count + 1, len(columns)), np.float32)
    for i in range(count):
        first[_bucket(entities[i], buckets)] += 1
    for bucket in range(buckets):
        first[bucket + 1] += first[bucket]
    for i in range(count):
        own = _bucket(entities[i], buckets)
        first[own] -= 1
        at = np.uint32(first[own])
        keys[at] = entities[i]
        for k in range(len(columns)):
            rows[at, k] = columns[k, i]
    for k in range(len(columns)):
        rows[count, k] = 0
    return Table(first, keys, rows)
