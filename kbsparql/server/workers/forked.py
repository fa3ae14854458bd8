"""What runs in the forked processes.

A template holds one state and does nothing but fork workers, which takes milliseconds and shares the
state's memory. A worker runs tasks on its copy of the state.
"""

import os
import signal
import socket
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from kbsparql.server.refusal import Refusal, refusal_for
from kbsparql.server.workers import isolation
from kbsparql.server.workers.channel import BackEnd

# The front enforces the limits. These margins are for the kernel's, which hold even if the front stalls.
_SPARE_SECONDS = 10
_SPARE_BYTES = 1 << 30
_LONGEST_ALARM = 10**8

Task = Callable[[Any], Any]
"""Takes the state. It and its result must be fit for pickle."""


class Run(NamedTuple):
    task: Task
    seconds: float
    bytes: int


class BecomeTemplate(NamedTuple):
    """For the state that the task returns."""

    task: Task


def start_template(state: object) -> tuple[int, socket.socket]:
    """Its process id and its socket. Closing that ends it and all its descendants."""
    ours, theirs = socket.socketpair()

    def live() -> None:
        isolation.leave_parent(keep=theirs.fileno())
        isolation.forbid_sockets()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
        try:
            _fork_workers(theirs, state)
        finally:
            os.killpg(0, signal.SIGKILL)

    with theirs:
        return _fork(live), ours


def _fork(live: Callable[[], None]) -> int:
    # `isolation` replaces the locks that other threads may hold. As an error, this would lose the child's id.
    warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning, __name__)
    if process := os.fork():
        return process
    try:
        live()
    finally:
        os._exit(0)


def _fork_workers(control: socket.socket, state: object) -> None:
    """One for each socket that arrives."""
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as connection, suppress(OSError):
            _fork(lambda: _work(control, BackEnd(connection), state))


def _work(control: socket.socket, front: BackEnd, state: object) -> None:
    control.close()
    front.send(os.getpid())
    while True:
        order = front.receive()
        if isinstance(order, Run):
            signal.alarm(min(int(order.seconds) + _SPARE_SECONDS, _LONGEST_ALARM))
            isolation.limit_growth(2 * order.bytes + _SPARE_BYTES)
            front.send(_outcome(order.task, state))
            signal.alarm(0)
        elif isinstance(derived := _outcome(order.task, state), Refusal):
            front.send(derived)
        else:
            front.send(None)
            return _fork_workers(front.socket, derived)


def _outcome(task: Task, state: object) -> object:
    try:
        return task(state)
    except BaseException as error:  # a panic in Rust is no Exception
        return refusal_for(error).with_traceback(None)
