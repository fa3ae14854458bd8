"""Running independent pieces of work on threads, with progress and prompt cancellation."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from kbsparql.options import check_whole

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def checkpoint() -> None:
    """End the calling task if its workers were stopped. Long tasks call this between kernels."""
    stopped = getattr(_worker, "stopped", None)
    if stopped is not None and stopped.is_set():
        raise CancelledError


def blocks(count: int, size: int) -> list[slice]:
    """Cut range(count) into slices. Sizes never depend on the number of threads."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def random_stream(seed: int, purpose: str, *item: int) -> np.random.Generator:
    """Random numbers that belong to one piece of work, whichever thread runs it."""
    return np.random.default_rng([seed, *purpose.encode(), *map(int, item)])


def progress(label: str | None, total: int | None = None, items: Iterable[Any] | None = None) -> "tqdm[Any]":
    """A bar on standard error, shown only on a terminal and for work that takes a while."""
    return tqdm(
        items, desc=label, total=total, disable=None if label else True, leave=False, delay=0.3, unit=""
    )


@functools.cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be limited)

    return ThreadpoolController().select(user_api="blas")


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    """A pool of threads. Leaving the `with` block stops what is still running."""

    def __init__(self, jobs: int | None = None) -> None:
        if jobs is not None:
            check_whole("jobs", jobs)
        self._stopped = threading.Event()
        self._pool = ThreadPoolExecutor(
            jobs or _usable_cores(), initializer=setattr, initargs=(_worker, "stopped", self._stopped)
        )

    def __enter__(self) -> Self:
        # BLAS threads would compete with ours, and their number would change the sums.
        self._one_blas_thread = _blas().limit(limits=1)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._one_blas_thread.restore_original_limits()

    def stream(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> Iterator[Result]:
        """Yield task(item) for each item, in the items' order."""
        with progress(label, len(items)) as bar:
            for result in self._pool.map(task, items):
                bar.update()
                yield result

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> list[Result]:
        return list(self.stream(task, items, label))

    def run(self, task: Callable[[], Result]) -> Result:
        """Wait for one task. Unlike running it here, the wait ends at once on Ctrl-C."""
        return self._pool.submit(task).result()
