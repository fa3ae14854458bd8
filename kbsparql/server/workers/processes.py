"""The front's hold on templates and workers."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

import psutil

from kbsparql.server.refusal import Refusal, try_later
from kbsparql.server.workers.channel import FrontEnd
from kbsparql.server.workers.forked import BecomeTemplate, Task, start_template

_GONE = (EOFError, OSError, psutil.Error)
"""What talking to a process raises after its death."""
_CRASHED = "The SPARQL engine crashed. The usual causes are very deep nesting and a huge value."


class Worker:
    def __init__(self, channel: FrontEnd, process: psutil.Process) -> None:
        self.channel, self.process = channel, process
        self.first_size = self.size = process.memory_info().rss
        self.is_spent = False

    async def outcome(self) -> Any:
        outcome = await self.channel.receive()
        self.size = self.process.memory_info().rss
        return outcome

    @contextmanager
    def killed_on_error(self) -> Iterator[None]:
        """Also on cancellation, since it would go on with a task that nobody waits for."""
        try:
            yield
        except BaseException as error:
            self.kill()
            if isinstance(error, _GONE):
                raise Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, _CRASHED) from None
            raise

    def kill(self) -> None:
        with suppress(psutil.Error):  # psutil also checks that the id has not been reused
            self.process.kill()
        self.channel.socket.close()


class Template:
    """Lends workers that have its state. After `retire`, it ends when the last holder is done."""

    def __init__(self, control: FrontEnd) -> None:
        self._control = control
        self._idle: list[Worker] = []
        self._holders, self._is_retired = 0, False

    @property
    def is_alive(self) -> bool:
        return self._control.is_silent()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1
            self._end_if_unused()

    def retire(self) -> None:
        self._is_retired = True
        self._end_if_unused()

    def _end_if_unused(self) -> None:
        if self._is_retired and not self._holders:
            self.end()

    def end(self) -> None:
        while self._idle:
            self._idle.pop().kill()
        self._control.socket.close()

    async def lend(self) -> Worker:
        while self._idle:
            if (worker := self._idle.pop()).channel.is_silent():
                return worker
            worker.kill()
        return await self._new_worker()

    def take_back(self, worker: Worker) -> None:
        if worker.is_spent or self._is_retired:
            worker.kill()
        else:
            self._idle.append(worker)

    async def _new_worker(self) -> Worker:
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._control.socket, [b"w"], [theirs.fileno()])
            channel = FrontEnd(ours)
            return Worker(channel, psutil.Process(await channel.receive()))
        except BaseException as error:
            ours.close()
            if isinstance(error, _GONE):
                raise try_later("No worker process could be started.") from None
            raise


class RootTemplate(Template):
    """Forked from this process. It leads the process group of all its descendants."""

    def __init__(self, state: object) -> None:
        self._leader, control = start_template(state)
        super().__init__(FrontEnd(control))
        self._derived: dict[Task, asyncio.Task[Template]] = {}
        self._reaper = threading.Thread(target=self._reap, daemon=True)

    async def derived(self, task: Task) -> Template:
        """A template for the state that a task makes of this one's. The task runs once, with no limits."""
        making = self._derived.get(task)
        if making is None or (making.done() and (making.exception() or not making.result().is_alive)):
            self._end_derived(making)
            making = self._derived[task] = asyncio.create_task(self._derive(task))
        return await asyncio.shield(making)

    async def _derive(self, task: Task) -> Template:
        worker = await self._new_worker()
        with worker.killed_on_error():
            await worker.channel.send(BecomeTemplate(task))
            if refusal := await worker.outcome():
                raise refusal
        return Template(worker.channel)

    @staticmethod
    def _end_derived(making: asyncio.Task[Template] | None) -> None:
        if making and not making.cancel() and not making.cancelled() and not making.exception():
            making.result().end()

    def end(self) -> None:
        while self._derived:
            self._end_derived(self._derived.popitem()[1])
        super().end()
        if self._reaper.ident is None:
            self._reaper.start()

    def _reap(self) -> None:
        with suppress(OSError):
            os.killpg(self._leader, signal.SIGKILL)  # the leader's own farewell fails if it was killed
        with suppress(OSError):
            os.waitpid(self._leader, 0)

    @property
    def has_ended(self) -> bool:
        return self._reaper.ident is not None and not self._reaper.is_alive()

    def join(self) -> None:
        self._reaper.join()
