"""A place for each entity, which a kernel need not clear first. So a query costs the same in any graph."""

import threading

import numpy as np

from kbsparql.core.arrays import Array

_own = threading.local()


def blank(entity_count: int) -> Array:
    """This thread's float32 zeros, at least four for each entity. Whoever writes there must wipe it."""
    zeros = getattr(_own, "zeros", None)
    if zeros is None or len(zeros) < 4 * entity_count:
        zeros = _own.zeros = np.zeros(4 * entity_count, np.float32)
    return zeros
