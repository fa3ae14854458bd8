"""Training with the greatest effort that fits a deadline."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import CancelledError

from kbsparql.errors import UsageError
from kbsparql.features.settings import Effort, effort_at
from kbsparql.options import EFFORT_NAMES
from kbsparql.parallel import Workers

_ROUGHEST = -1.0
_GROWTH = 6.0  # of the time, from one named effort to the next
_STEP = 0.25
_LONGEST_LEAP = 1.5  # further than this, the time is too hard to foresee
_KEPT_FOR_SAVING = 0.03


def _next_level(level: float, took: float, left: float, wanted: int) -> float:
    """The highest level that should fit. If none should, the next is still worth a try."""
    affordable = _STEP * math.floor(math.log(max(left / took, 1), _GROWTH) / _STEP)
    if level + affordable >= wanted + 1:
        return wanted
    return min(level + min(max(affordable, _STEP), _LONGEST_LEAP), wanted)


def best_in_time[Model](
    fit: Callable[[Effort, Workers], Model], effort: str, deadline: float, workers: Workers
) -> tuple[Model, str]:
    """The model of the greatest effort up to `effort` that finished, and the last named one it reached."""
    deadline -= _KEPT_FOR_SAVING * (deadline - time.monotonic())
    level, wanted, done = _ROUGHEST, EFFORT_NAMES.index(effort), None
    with workers.until(deadline) as limited:
        while done is None or done[1] < wanted:
            started = time.monotonic()
            try:
                done = fit(effort_at(level), limited), level
            except CancelledError, TimeoutError:
                break
            now = time.monotonic()
            level = _next_level(level, now - started, deadline - now, wanted)
    if done is None:
        raise UsageError("Not even a rough model fits the time limit. Raise it, or narrow --predicate.")
    model, level = done
    if level < wanted:
        short_of = EFFORT_NAMES[math.floor(level) + 1]
        logging.getLogger(__name__).info(f"The time limit allowed less than --effort {short_of}.")
    return model, EFFORT_NAMES[max(math.floor(level), 0)]
