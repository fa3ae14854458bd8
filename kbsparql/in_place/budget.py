"""Doing as much of some work as a number of requests allows."""

from collections.abc import Callable, Sequence

from kbsparql.store.asking import Asker, OverBudget

_FIRST_BLOCK = 48
_LEAST_BLOCK = 16
_GROWTH = 5


def first_block_fits[Item](
    asker: Asker, aim: float, items: Sequence[Item], pull: Callable[[Sequence[Item]], None]
) -> bool:
    """What it pulls is kept either way."""
    limit, asker.limit = asker.limit, min(aim, asker.limit)
    try:
        pull(items[:_FIRST_BLOCK])
    except OverBudget:
        return False
    finally:
        asker.limit = limit
    return True


def affordable[Item](
    asker: Asker,
    aim: float,
    items: Sequence[Item],
    pull: Callable[[Sequence[Item]], None],
    start: int | None = None,
) -> int:
    """Pull for growing blocks of the items until `aim` requests are spent, and return how many are done.

    A block counts whole or not at all, or the cheap items would be favoured. Only the first may pass the
    aim. Raises OverBudget if that does not fit the asker's own limit.
    start: the requests before any was spent on these items, if not the present number.
    """
    limit, done, size = asker.limit, 0, _FIRST_BLOCK
    start = asker.requests if start is None else start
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
