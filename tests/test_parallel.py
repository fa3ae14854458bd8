"""The threads that work is split over."""

import threadpoolctl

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
