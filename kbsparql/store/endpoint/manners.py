"""How often a server is asked, and asked again."""

import logging
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import tenacity

from kbsparql.store.remote.url import Origin

DEFAULT_RATE = 5.0
FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0

_turns: dict[Origin, float] = {}
_turns_lock = threading.Lock()


class Failure(Exception):
    """Of one request. Its text completes "Cannot read X: "."""


class PassingFailure(Failure):
    """Another try may succeed, after `wait` seconds if the server says so."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


def wait_for_turn(origin: Origin, rate: float | None) -> None:
    """All of a process's connections to a server share its rate."""
    if rate is None and origin.is_loopback:
        return
    with _turns_lock:
        now = time.monotonic()
        turn = max(now, _turns.get(origin, now))
        _turns[origin] = turn + 1 / (rate or DEFAULT_RATE)
    time.sleep(turn - now)


def asked_wait(retry_after: str) -> float:
    """The header has seconds or a date (RFC 9110, 10.2.3)."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return 0


def retrying(name: str, retries: int) -> tenacity.Retrying:
    backoff = tenacity.wait_exponential(multiplier=FIRST_WAIT, max=LONGEST_WAIT)

    def tell(state: Any) -> None:
        logging.getLogger(__name__).info(
            f"{name}: {state.outcome.exception()}. Trying again in {state.upcoming_sleep:.1f} s."
        )

    def wait(state: Any) -> float:
        return max(state.outcome.exception().wait, backoff(state))

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PassingFailure),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=wait,
        before_sleep=tell,
        sleep=time.sleep,
        reraise=True,
    )
