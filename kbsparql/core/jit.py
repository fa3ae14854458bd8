"""The one place that decides how kernels are compiled."""

import functools
import logging
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, cast

import numba
from numba.core import caching, cgutils, event, imputils, types
from numba.core.runtime import rtsys
from numba.core.runtime.context import NRTContext
from numba.experimental import structref
from numba.extending import intrinsic, register_jitable

_ANY_ORDER = {"reassoc", "contract", "nsz", "arcp", "nnan"}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


class _Keeper(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> Any:
        """Without the callees' environments. Only object mode reads them, and each imports its module."""
        return *super().reduce(compiled)[:-1], ()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Keeper

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all of its compiler, which takes longer than a short command's work."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # Numba names the cached code after this, and would not notice a change to a callee in another file.
    function.__qualname__ += f"_{_SOURCES:x}"
    # Unless it is inlined, a callee may be another kernel's copy, which sums in another order.
    jit = functools.partial(numba.njit, nogil=True, forceinline=True, error_model="numpy", **options)
    compiled = jit()(function)
    if not os.environ.get("KBSPARQL_NO_CACHE"):
        with suppress(RuntimeError):  # numba found no folder that it may write its cache to
            compiled._cache = _Cache(function)
    return cast(Function, compiled)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    return _compile(function)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD. The order is still the same on every call."""
    return _compile(function, fastmath=_ANY_ORDER)


def part[Function: Callable[..., Any]](function: Function, fastmath: object = False) -> Function:
    """Compiled into the kernels that call it, and plain Python for other callers.

    It cannot make or return an array. In return it counts no references, which would cost more than its work.
    """
    jit = register_jitable(_nrt=False, forceinline=True, error_model="numpy", fastmath=fastmath)
    return cast(Function, jit(function))


def vector_part[Function: Callable[..., Any]](function: Function) -> Function:
    return part(function, _ANY_ORDER)


@structref.register
class _PinnedType(types.StructRef):  # type: ignore[misc,name-defined]
    pass


class _Pinned(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_proxy(_Pinned, _PinnedType, ["value"])


class Pinned[Value]:
    """A value that numba has already unpacked. A kernel takes it at the cost of one number, however
    many arrays it holds."""


@kernel
def pin[Value](value: Value) -> Pinned[Value]:
    return _Pinned(value)


class _Unpin(Protocol):
    def __call__[Value](self, pinned: Pinned[Value], /) -> Value: ...


class _PinnedAt(Protocol):
    def __call__[Value](self, like: Pinned[Value], place: int, /) -> Pinned[Value]: ...


def _unpin(_: Any, pinned: Any) -> Any:
    held = pinned.field_dict["value"]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = cgutils.create_struct_proxy(pinned)(context, builder, value=arguments[0]).meminfo
        start = NRTContext(context, True).meminfo_data(builder, memory)
        value = context.unpack_value(
            builder, held, builder.bitcast(start, context.get_data_type(held).as_pointer())
        )
        return imputils.impl_ret_borrowed(context, builder, held, value)

    return held(pinned), generate


unpin: _Unpin = intrinsic(_unpin)
"""For kernels and parts. Numba's own way to read a field does not compile in a part."""


def _address(_: Any, pinned: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(builder.extract_value(arguments[0], 0), cgutils.intp_t)

    return types.intp(pinned), generate


def _pinned_at(_: Any, like: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pinned = cgutils.create_struct_proxy(like)(context, builder)
        pinned.meminfo = builder.inttoptr(arguments[1], pinned.meminfo.type)
        return imputils.impl_ret_borrowed(context, builder, like, pinned._getvalue())

    return like(like, place), generate


address: Callable[[Pinned[Any]], int] = intrinsic(_address)
pinned_at: _PinnedAt = intrinsic(_pinned_at)
"""So that a kernel can take many in one array. Whoever passes an address must keep its value alive."""


class Unchecked:
    """`call` is the kernel without its check of the arguments' types, which can cost more than its work.

    They must always be those of the first call.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self.call: Callable[..., Any] = self._first

    def _first(self, *arguments: Any) -> Any:
        self.call = self._function.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: event.Event) -> None:
        compiled = started.data["dispatcher"]
        if not self.given and compiled.py_func.__module__.startswith(__package__):
            self.given = True
            logging.getLogger(__name__).info(
                "Compiling for this machine; later runs skip this."
                if isinstance(compiled._cache, _Cache)
                else "Compiling for this machine. To do so once, set NUMBA_CACHE_DIR to a writable folder."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
