"""Doing as much of some work as a number of requests allows."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from kbsparql.store.asking import Asker, OverBudget

Item = TypeVar("Item")

_FIRST_BLOCK = 48
_LEAST_BLOCK = 16
_GROWTH = 5


def affordable(
    asker: Asker, aim: float, items: Sequence[Item], pull: Callable[[Sequence[Item]], None]
) -> int:
    """Pull for growing blocks of the items until `aim` requests are spent, and return how many are done.

    A block counts whole or not at all, or the cheap items would be favoured. Only the first may pass the
    aim. Raises OverBudget if that does not fit the asker's own limit.
    """
    limit, start, done, size = asker.limit, asker.requests, 0, _FIRST_BLOCK
    try:
        while done < len(items) and size >= min(_LEAST_BLOCK, len(items) - done):
            pull(items[done : done + size])
            done, asker.limit = min(done + size, len(items)), min(aim, limit)
            size = min(_GROWTH * done, int(done * (aim - asker.requests) / max(asker.requests - start, 1)))
    except OverBudget:
        if not done:
            raise
    finally:
        asker.limit = limit
    return done
