"""Running an experiment's trainings, several at once."""

import functools
import logging
import multiprocessing
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

Rows = Iterator[list[object]]


class Lab(NamedTuple):
    effort: str
    mapper: Callable[..., Iterator[Any]] = map

    def map[Result](self, task: Callable[..., Result], *columns: Iterable[Any]) -> list[Result]:
        """task(effort, ...) with one argument from each column, as `map` takes them."""
        return list(self.mapper(functools.partial(task, self.effort), *columns))


def _quiet() -> None:
    """Each of dozens of evaluations would repeat its notice of unseen terms."""
    logging.getLogger("kbsparql").addHandler(logging.NullHandler())


@contextmanager
def open_lab(effort: str, lanes: int) -> Iterator[Lab]:
    """Lanes are processes, since a training may patch the penalty for its whole process."""
    _quiet()
    if lanes == 1:
        yield Lab(effort)
        return
    pool = ProcessPoolExecutor(lanes, multiprocessing.get_context("spawn"), _quiet)
    try:
        yield Lab(effort, pool.map)
    finally:
        pool.shutdown(cancel_futures=True)


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The mean, and the standard deviation if there are several."""
    mean = f"{statistics.fmean(values):,.{digits}f}"
    return f"{mean} ± {statistics.stdev(values):,.{digits}f}" if len(values) > 1 else mean
