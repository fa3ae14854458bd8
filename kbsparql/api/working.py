"""Threads, with a cluster behind them if one is named."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any

from kbsparql.errors import UsageError
from kbsparql.parallel import Workers


def _cluster(scheduler: str | None) -> Any:
    if scheduler is None:
        return nullcontext()
    try:
        from kbsparql.cluster import Cluster
    except ImportError as error:
        raise UsageError("--scheduler needs Dask. Install kbsparql with the extra `dask`.") from error
    return closing(Cluster(scheduler))


@contextmanager
def working(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    with _cluster(scheduler) as cluster, Workers(jobs, cluster=cluster) as workers:
        yield workers
