"""Running independent pieces of work on threads, with progress and prompt cancellation."""

import functools
import itertools
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from kbsparql.options import check_whole

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class _Stop:
    at: float  # by time.monotonic()


_NEVER = _Stop(math.inf)
_worker = threading.local()


def checkpoint() -> None:
    """End the calling task if its workers were stopped. Long tasks call this between kernels."""
    if time.monotonic() > getattr(_worker, "stop", _NEVER).at:
        raise CancelledError


def _checked(task: Callable[..., Result], *arguments: Any) -> Result:
    checkpoint()
    return task(*arguments)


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


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    """A pool of threads. Leaving the `with` block stops what is still running."""

    def __init__(self, jobs: int | None = None, deadline: float = math.inf) -> None:
        if jobs is not None:
            check_whole("jobs", jobs)
        self._jobs, self._stop = jobs or usable_cores(), _Stop(deadline)
        self._pool = ThreadPoolExecutor(
            self._jobs, initializer=setattr, initargs=(_worker, "stop", self._stop)
        )

    def until(self, deadline: float) -> "Workers":
        """As many other workers. After this `time.monotonic()` they raise CancelledError or TimeoutError."""
        return Workers(self._jobs, deadline)

    def _seconds_left(self) -> float | None:
        left = self._stop.at - time.monotonic()
        return max(left, 0) if left < threading.TIMEOUT_MAX else None

    def __enter__(self) -> Self:
        # BLAS threads would compete with ours, and their number would change the sums.
        self._one_blas_thread = _blas().limit(limits=1)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.at = -math.inf
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._one_blas_thread.restore_original_limits()

    def stream(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> Iterator[Result]:
        """Yield task(item) for each item, in the items' order."""
        with progress(label, len(items)) as bar:
            for result in self._pool.map(
                functools.partial(_checked, task), items, timeout=self._seconds_left()
            ):
                bar.update()
                yield result

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> list[Result]:
        return list(self.stream(task, items, label))

    def ahead(self, task: Callable[[Item], Result], items: Iterator[Item], lead: int) -> Iterator[Result]:
        """Like `stream`, but draws an item only after the caller has dealt with the one `lead` before it."""

        # With one job the caller waits, so that its own work does not take a second core.
        def start(item: Item) -> Future[Result]:
            future = self._pool.submit(_checked, task, item)
            if self._jobs == 1:
                future.result(self._seconds_left())
            return future

        running = deque(map(start, itertools.islice(items, lead)))
        while running:
            yield running.popleft().result(self._seconds_left())
            running.extend(map(start, itertools.islice(items, 1)))

    def run(self, task: Callable[[], Result]) -> Result:
        """Wait for one task. Unlike running it here, the wait ends at once on Ctrl-C."""
        return self._pool.submit(_checked, task).result(self._seconds_left())
