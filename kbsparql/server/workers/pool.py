"""Running tasks in workers, within limits, so that slow ones never keep quick ones waiting.

A task starts in the quick lane. If it outlasts its turn there, it moves to the slow lane. If that is full,
the task is ended and starts again when it has a place, which is harmless: a worker writes nothing.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http import HTTPStatus
from typing import Any

import psutil

from kbsparql.parallel import usable_cores
from kbsparql.server.refusal import Refusal, try_later
from kbsparql.server.settings import MEGABYTE, Settings
from kbsparql.server.workers.forked import Run, Task
from kbsparql.server.workers.processes import Template, Worker

_CHECK_EVERY = 0.02
_QUICK_CPU_SECONDS = 0.2
_EAGER_CPU_SECONDS = 1.0
_NICER_BY = 10
_MOST_GROWTH = 128 * MEGABYTE


class Lane:
    """So many places, and a bounded line of those who wait for one."""

    def __init__(self, places: int, settings: Settings, name: str) -> None:
        self._places, self._settings, self._name = asyncio.Semaphore(places), settings, name
        self._waiting = 0

    @property
    def is_full(self) -> bool:
        return self._places.locked()

    async def enter(self, stay: ExitStack) -> None:
        """The place is given up when `stay` closes."""
        if self.is_full and self._waiting >= self._settings.queue:
            raise try_later(f"The server is busy: too many {self._name} are waiting.")
        self._waiting += 1
        try:
            async with asyncio.timeout(self._settings.time_limit):
                await self._places.acquire()
        except TimeoutError:
            raise try_later(f"The server is busy with other {self._name}.") from None
        finally:
            self._waiting -= 1
        stay.callback(self._places.release)


class _SlowLaneFull(Exception):
    pass


def _cpu_seconds(worker: Worker) -> float:
    return sum(worker.process.cpu_times()[:2])


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._bytes = settings, settings.memory_limit * MEGABYTE
        jobs = settings.jobs or usable_cores()
        self._quick, self._slow = Lane(2 * jobs, settings, "queries"), Lane(jobs, settings, "long queries")

    async def run[Result](self, template: Callable[[], Template], task: Callable[[Any], Result]) -> Result:
        """Raises Refusal. Cancelling it ends the work. The template is asked for after any wait."""
        with suppress(_SlowLaneFull):
            return await self._attempt(self._quick, template, task)
        return await self._attempt(self._slow, template, task)

    async def _attempt(self, lane: Lane, get_template: Callable[[], Template], task: Task) -> Any:
        with ExitStack() as stay:
            await lane.enter(stay)
            with (template := get_template()).held():
                worker = await template.lend()
                with worker.killed_on_error():
                    await worker.channel.send(Run(task, self._settings.time_limit, self._bytes))
                    await self._watch(worker, lane, stay)
                    outcome = await worker.outcome()
                # Caches grow, and an allocator keeps what a large query freed.
                worker.is_spent |= worker.size - worker.first_size > min(self._bytes // 2, _MOST_GROWTH)
                template.take_back(worker)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    async def _watch(self, worker: Worker, lane: Lane, stay: ExitStack) -> None:
        """Until the worker has something to say."""
        deadline, cpu_before = time.monotonic() + self._settings.time_limit, None
        while not await worker.channel.has_news(_CHECK_EVERY):
            self._check_limits(worker, deadline)
            # CPU time, so that a busy machine does not make every query a slow one.
            cpu = _cpu_seconds(worker)
            cpu_before = cpu if cpu_before is None else cpu_before
            if lane is self._quick and cpu - cpu_before > _QUICK_CPU_SECONDS:
                if self._slow.is_full:
                    raise _SlowLaneFull
                stay.close()
                await (lane := self._slow).enter(stay)
            if not worker.is_spent and cpu - cpu_before > _EAGER_CPU_SECONDS:
                worker.is_spent = True  # only root could raise its priority again
                _lower_priority(worker)

    def _check_limits(self, worker: Worker, deadline: float) -> None:
        if worker.process.memory_info().rss - worker.size > self._bytes:
            raise Refusal(
                HTTPStatus.INSUFFICIENT_STORAGE,
                f"The request was ended at the memory limit of {self._settings.memory_limit:,} MB.",
            )
        if time.monotonic() > deadline:
            raise Refusal(
                HTTPStatus.GATEWAY_TIMEOUT,
                f"The request was ended at the time limit of {self._settings.time_limit:g} s.",
            )


def _lower_priority(worker: Worker) -> None:
    with suppress(psutil.Error):
        # On Linux each thread has a priority of its own.
        threads = [psutil.Process(thread.id) for thread in worker.process.threads()] if psutil.LINUX else []
        for one in threads or [worker.process]:
            one.nice(one.nice() + _NICER_BY)
