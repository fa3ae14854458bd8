"""A cached property that is built by one thread."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, Self, overload


class built_once[Value](functools.cached_property[Value]):
    """With `cached_property`, every thread that asks builds its own, and an index can take gigabytes."""

    def __init__(self, build: Callable[[Any], Value]) -> None:
        super().__init__(build)
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    @overload
    def __get__(self, instance: None, owner: type[Any] | None = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Value: ...

    def __get__(self, instance: object, owner: type[Any] | None = None) -> Any:
        with self._lock:
            return super().__get__(instance, owner)
