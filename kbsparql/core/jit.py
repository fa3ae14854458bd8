"""The one place that decides how kernels are compiled."""

import functools
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    jit = functools.partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, jit(cache=not os.environ.get("KBSPARQL_NO_CACHE"))(function))
    except RuntimeError:  # numba found no folder that it may write its cache to
        return cast(Function, jit()(function))


def kernel(function: Function) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD. The order is still the same on every call."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"})


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            logging.getLogger(__name__).info("Compiling for this machine; later runs skip this.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
