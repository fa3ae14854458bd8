"""Cutting a forked process off from its parent, and from the network."""

import ctypes
import errno
import faulthandler
import gc
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
lazy import resource  # Windows lacks it, and is told that it cannot serve

import psutil
from threadpoolctl import threadpool_limits

from kbsparql.bar import Bar

_SECCOMP_ALLOW, _SECCOMP_FAIL_WITH = 0x7FFF0000, 0x00050000
_parents_streams: list[object] = []


def leave_parent(keep: int) -> None:
    """Give up all that a fork inherits, but the memory and one descriptor."""
    gc.freeze()  # a collection would touch, and so copy, every shared page
    os.setpgid(0, 0)
    signal.set_wakeup_fd(-1)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGALRM:
        signal.signal(number, signal.SIG_DFL)
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    # Not closed, since the parent's objects would then reach whatever gets their numbers next.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in {int(path.name) for path in Path("/dev/fd").iterdir()} - {keep, nowhere}:
        os.dup2(nowhere, descriptor)

    # Another thread may have held the locks of these at the fork.
    _parents_streams.extend((sys.stdout, sys.stderr))
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w")
    Bar.set_lock(threading.RLock())
    logging.disable()
    threadpool_limits(1)


def forbid_sockets() -> bool:
    """For this process and its children. Returns whether it could: that takes Linux and libseccomp."""
    try:
        seccomp = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return False
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_SECCOMP_ALLOW))
    call = seccomp.seccomp_syscall_resolve_name(b"socket")
    return not (
        seccomp.seccomp_rule_add(rules, _SECCOMP_FAIL_WITH | errno.EACCES, call, 0)
        or seccomp.seccomp_load(rules)
    )


def limit_growth(size: int) -> None:
    """Make allocations fail once the address space has grown by so many bytes, where the system can."""
    with suppress(ValueError, OSError, OverflowError):  # a lower limit is in force, or macOS has none
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + size, hard))
