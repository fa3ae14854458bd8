"""Noticing that a source or a file has changed, and reading it when it is whole."""

import logging
import math
import time
from collections.abc import Callable, Hashable

from kbsparql.server.refusal import refusal_for

_MOST_RESTLESS_LOOKS = 10
_SECONDS_TO_RETRY = 10


class Watch:
    """trouble: why what is served is not the latest. The first version counts as read."""

    def __init__(self, name: str, version: Callable[[], Hashable], read: Callable[[], None]) -> None:
        self.name, self._version, self._read = name, version, read
        self._served = self._tried = self._seen = version()
        self._restless_looks, self._retry_at = 0, math.inf
        self.trouble: str | None = None

    def is_current(self) -> bool:
        return self._version() == self._served

    def followed(self, later: Callable[[Hashable], Hashable]) -> None:
        """What is served has taken a change without reading. later: what that makes of a version."""
        self._served = self._tried = self._seen = later(self._served)

    def look(self) -> None:
        """Read a new version once it has been left alone between two looks. A failure is only reported."""
        try:
            before, self._seen = self._seen, self._version()
            self._restless_looks = 0 if self._seen == before else self._restless_looks + 1
            is_settled = self._restless_looks % _MOST_RESTLESS_LOOKS == 0
            if self._seen == self._served:
                self.trouble = None
            elif is_settled and (self._seen != self._tried or time.monotonic() > self._retry_at):
                self.read_now()
        except Exception as error:
            trouble = str(refusal_for(error))
            if trouble != self.trouble:
                logging.getLogger(__name__).warning("Still serving the earlier %s. %s", self.name, trouble)
            self.trouble = trouble

    def read_now(self) -> None:
        self._tried = self._version()
        try:
            self._read()
        finally:
            self._retry_at = time.monotonic() + _SECONDS_TO_RETRY
        self._served, self.trouble = self._tried, None
