"""Finding an id in sorted lists and in hash tables."""

from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, Lists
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
    """A hash table from entities to rows of float32. Free places have the key NOBODY and a row of zeros."""

    keys: Array
    rows: Array


@part
def place(keys: Array, entity: int) -> int:
    """Where the entity is, or else the free place where it belongs."""
    mixed = np.uint64(entity) * _SPREAD & np.uint64(0xFFFFFFFF)
    at = np.int64(mixed * np.uint64(len(keys)) >> np.uint64(32))
    while keys[at] != entity and keys[at] != NOBODY:
        at = at + 1 if at + 1 < len(keys) else np.int64(0)
    return int(at)


@kernel
def table(entities: Array, columns: Array) -> Table:
    """columns: a value of each entity in each row."""
    size = 3 * len(entities) // 2 + 1
    keys, rows = np.full(size, NOBODY, np.int32), np.zeros((size, len(columns)), np.float32)
    for i in range(len(entities)):
        at = place(keys, entities[i])
        keys[at] = entities[i]
        for k in range(len(columns)):
            rows[at, k] = columns[k, i]
    return Table(keys, rows)
