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
from typing import Any, Protocol, Self

import numpy as np
lazy from threadpoolctl import ThreadpoolController

from kbsparql.options import check_whole
lazy from kbsparql.bar import Bar
lazy from kbsparql.journal import Journal


@dataclass
class _Stop:
    at: float  # by time.monotonic()


_NEVER = _Stop(math.inf)
_worker = threading.local()


def checkpoint() -> None:
    """End the calling task if its workers were stopped. Long tasks call this between kernels."""
    if time.monotonic() > getattr(_worker, "stop", _NEVER).at:
        raise CancelledError


def _checked[Result](task: Callable[..., Result], *arguments: Any) -> Result:
    checkpoint()
    return task(*arguments)


def blocks(count: int, size: int) -> list[slice]:
    """Cut range(count) into slices. Sizes never depend on the number of threads."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def random_stream(seed: int, purpose: str, *item: int) -> np.random.Generator:
    """Random numbers that belong to one piece of work, whichever thread runs it."""
    return np.random.default_rng([seed, *purpose.encode(), *map(int, item)])


def progress(label: str | None, total: int | None = None, items: Iterable[Any] | None = None) -> Bar:
    """A bar on standard error, shown only on a terminal and for work that takes a while."""
    return Bar(
        items, desc=label, total=total, disable=None if label else True, leave=False, delay=0.3, unit=""
    )


@functools.cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be limited)

    return ThreadpoolController().select(user_api="blas")


class _OneBlasThread:
    """BLAS threads would compete with ours, and their number would change the sums.

    The limit is the whole process's, so it holds until the last of overlapping blocks ends.
    """

    def __init__(self) -> None:
        self._users, self._lock = 0, threading.Lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.Lock()))

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Shared:
    """Goes to each worker of a cluster once, without what it has cached."""

    def __getstate__(self) -> dict[str, Any]:
        kind, cached = type(self), functools.cached_property
        return {
            name: it for name, it in vars(self).items() if not isinstance(getattr(kind, name, None), cached)
        }


class Elsewhere(Protocol):
    def stream(
        self, task: Callable[[Any], Any], items: Sequence[Any], seconds_left: Callable[[], float | None]
    ) -> Iterator[Any]: ...


class Workers:
    """A pool of threads. Leaving the `with` block stops what is still running.

    cluster, journal: where the tasks of `farm` run, and where their results are kept.
    """

    def __init__(
        self, jobs: int | None = None, deadline: float = math.inf, cluster: Elsewhere | None = None
    ) -> None:
        self._cluster = cluster
        self.journal: Journal | None = None
        if jobs is not None:
            check_whole("jobs", jobs)
        self._jobs, self._stop = jobs or usable_cores(), _Stop(deadline)
        self._pool = ThreadPoolExecutor(
            self._jobs, initializer=setattr, initargs=(_worker, "stop", self._stop)
        )

    def until(self, deadline: float) -> Workers:
        """As many other workers. After this `time.monotonic()` they raise CancelledError or TimeoutError."""
        return Workers(self._jobs, deadline, self._cluster)

    def _seconds_left(self) -> float | None:
        left = self._stop.at - time.monotonic()
        return max(left, 0) if left < threading.TIMEOUT_MAX else None

    def __enter__(self) -> Self:
        one_blas_thread.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.at = -math.inf
        self._pool.shutdown(wait=False, cancel_futures=True)
        one_blas_thread.__exit__()

    def stream[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> Iterator[Result]:
        """Yield task(item) for each item, in the items' order."""
        with progress(label, len(items)) as bar:
            for result in self._pool.map(
                functools.partial(_checked, task), items, timeout=self._seconds_left()
            ):
                bar.update()
                yield result

    def farm[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str
    ) -> Iterator[Result]:
        """Like `stream`, for a task that changes nothing, and that can be pickled with all that it uses."""

        def run(left: Sequence[Item]) -> Iterator[Result]:
            if self._cluster is None:
                return self.stream(task, left, label)
            return iter(progress(label, len(left), self._cluster.stream(task, left, self._seconds_left)))

        return self.journal.stage(items, run) if self.journal else run(items)

    def once[Result](self, work: Callable[[], Result]) -> Result:
        """Do it on this thread, unless the journal has its result."""
        if self.journal is None:
            return work()
        return next(self.journal.stage([work], lambda left: (it() for it in left)))

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> list[Result]:
        return list(self.stream(task, items, label))

    def ahead[Item, Result](
        self, task: Callable[[Item], Result], items: Iterator[Item], lead: int = 0
    ) -> Iterator[Result]:
        """Like `stream`, but draws an item only after the caller has dealt with the one `lead` before it.

        lead: by default the number of threads.
        """

        # With one job the caller waits, so that its own work does not take a second core.
        def start(item: Item) -> Future[Result]:
            future = self._pool.submit(_checked, task, item)
            if self._jobs == 1:
                future.result(self._seconds_left())
            return future

        running = deque(map(start, itertools.islice(items, lead or self._jobs)))
        while running:
            yield running.popleft().result(self._seconds_left())
            running.extend(map(start, itertools.islice(items, 1)))

    def run[Result](self, task: Callable[[], Result]) -> Result:
        """Wait for one task. Unlike running it here, the wait ends at once on Ctrl-C."""
        return self._pool.submit(_checked, task).result(self._seconds_left())
