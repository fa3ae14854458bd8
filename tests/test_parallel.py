"""The threads that work is split over."""

import time

import threadpoolctl

from kbsparql.once import built_once
from kbsparql.parallel import Workers


def blas_threads():
    return {it["num_threads"] for it in threadpoolctl.threadpool_info() if it["user_api"] == "blas"}


def test_overlapping_workers_keep_blas_on_one_thread_and_then_restore_it():
    with Workers():  # which loads SciPy's BLAS
        pass
    with threadpoolctl.threadpool_limits(2, "blas"):
        before, first = blas_threads(), Workers().__enter__()
        with Workers():
            first.__exit__()
            assert blas_threads() == {1}
        assert blas_threads() == before == {2}


def test_threads_that_ask_together_share_one_build():
    builds = []

    class Graph:
        @built_once
        def index(self):
            builds.append(object())
            time.sleep(0.05)  # while the others arrive
            return builds[-1]

    graph = Graph()
    with Workers(4) as workers:
        assert workers.map(lambda _: graph.index, range(4)) == builds * 4 and len(builds) == 1
