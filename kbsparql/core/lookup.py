"""Finding an id in sorted lists and in hash tables."""

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, Lists
from kbsparql.core.jit import part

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


@part
def _home(key: int, size: int) -> int:
    return int(
        np.int64((np.uint64(key) * _SPREAD & np.uint64(0xFFFFFFFF)) * np.uint64(size) >> np.uint64(32))
    )


@part
def slot_of(slots: Array, key: int) -> int:
    """In a hash table (size, 2) of keys and values, the key's row, or else the free one where it belongs.

    Free rows hold NOBODY twice, and there must be one.
    """
    at = _home(key, len(slots))
    while slots[at, 0] != key and slots[at, 0] != NOBODY:
        at = at + 1 if at + 1 < len(slots) else 0
    return at
