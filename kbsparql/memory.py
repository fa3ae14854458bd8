"""Refusing work that cannot fit in memory."""

from pathlib import Path

import psutil

from kbsparql.errors import UsageError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_BYTES_OF_A_TRIPLE = 170
_BYTES_OF_A_TERM = 700
_BYTES_OF_A_PAIR = 1.5  # of an entity and a predicate, in the directories of edges


def room() -> int:
    """What this process holds, and what it can still get."""
    found = psutil.Process().memory_info().rss + psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(found, int(limit)) if limit.isdecimal() else found


def needed(triples: int, terms: int, predicates: int) -> float:
    """On the low side, lest work be refused that would fit."""
    return triples * _BYTES_OF_A_TRIPLE + terms * (_BYTES_OF_A_TERM + predicates * _BYTES_OF_A_PAIR)


def check(need: float, what: str, advice: str) -> None:
    if need > (left := room()):
        sizes = f"at least {need / 1e9:.1f} GB of memory, and there are {left / 1e9:.1f} GB"
        raise UsageError(f"{what} would take {sizes}. {advice}")
