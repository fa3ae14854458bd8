"""The child process that trains kbsparql and answers the test queries."""

import argparse
import time
from pathlib import Path

import numpy as np
from numba.core import event

from benchmarks import internals
from benchmarks.dataset import Array, number_of, plain_file, read_plain
from benchmarks.ranking import Candidates
from benchmarks.systems.script import Report
from kbsparql import Model, train


def answer(model: Model, test: Array) -> Candidates:
    """For a model of a plain copy, whose numbers skip the terms that training lacks."""
    entities, predicates = (
        np.array([number_of(key.rpartition(":")[2]) for key in keys], np.int32)
        for keys in internals.term_keys(model)
    )
    columns = [
        np.where(np.isin(column, known), np.searchsorted(known, column), -1)
        for column, known in zip(test.T, (entities, predicates, entities), strict=True)
    ]
    found = internals.shortlists(model, np.column_stack(columns))
    return Candidates(entities[found.entities], found.scores)


def main() -> None:
    parser = argparse.ArgumentParser()
    for name, kind in {"data": Path, "scratch": Path, "effort": str, "jobs": int}.items():
        parser.add_argument(name, type=kind)
    parser.add_argument("--train-only", action="store_true")
    given = parser.parse_args()

    with event.install_recorder("numba:compile") as compilations:
        start = time.perf_counter()
        model = train(plain_file(given.data, "train"), effort=given.effort, jobs=given.jobs)
        learning, wall = time.process_time(), time.perf_counter() - start
        if not given.train_only:
            answer(model, read_plain(given.data, "test")).save(given.scratch)
    note = "includes compiling kernels: run it again" if compilations.buffer else ""
    Report(learning, wall, note).save(given.scratch)


if __name__ == "__main__":
    main()
