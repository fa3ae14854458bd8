"""A small graph as a dense tensor, and what each method makes of its cells."""

import csv
import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyoxigraph as ox
from scipy import sparse, special

import kbsparql
from kbsparql.core.arrays import Array, ids
from kbsparql.features import als, logistic
from kbsparql.parallel import Workers
from kbsparql.tasks.classify import average_precision

_PASSES = 100


@dataclass(frozen=True)
class Cells:
    """ones, known: bool (subjects, predicates, objects)."""

    ones: Array
    known: Array
    attributes: sparse.csr_array | None = None

    @staticmethod
    def read(folder: Path, name: str) -> Cells:
        def table(part: str) -> list[list[str]]:
            with gzip.open(folder / f"{name}{part}.tsv.gz", "rt", encoding="utf-8") as file:
                return list(csv.reader(file, delimiter="\t"))

        entity, predicate = (
            {row[0]: at for at, row in enumerate(table(part))} for part in ("_entities", "_relations")
        )

        def listed(part: str) -> Array:
            cells = np.zeros((len(entity), len(predicate), len(entity)), bool)
            for s, p, o in table(part):
                cells[entity[s], predicate[p], entity[o]] = True
            return cells

        ones = listed("")
        if name != "nations":
            return Cells(ones, np.ones_like(ones))
        holders, marks = zip(
            *((entity[e], a) for e, a, value in table("_attributes") if value == "1"), strict=True
        )
        columns = np.unique(marks, return_inverse=True)[1]
        held = sparse.csr_array((np.ones(len(columns)), (holders, columns)), (len(entity), columns.max() + 1))
        return Cells(ones, ~listed("_missing"), held)

    def without(self, cells: Array) -> Cells:
        """cells: flat indices. They become zeros that are never tested."""
        ones, known = self.ones.copy(), self.known.copy()
        ones.flat[cells] = known.flat[cells] = False
        return Cells(ones, known, self.attributes)

    def folds(self, count: int) -> list[Array]:
        return np.array_split(np.random.default_rng(count).permutation(np.flatnonzero(self.known)), count)

    def area(self, scores: Array, cells: Array) -> float:
        return average_precision(scores.flat[cells], self.ones.flat[cells])

    @property
    def data(self) -> tuple[int, Array, sparse.csr_array | None]:
        return len(self.ones), ids(np.argwhere(self.ones)), self.attributes


def by_als(cells: Cells, rank: int, penalty: float) -> Array:
    A, R, *_ = als.factorise(*cells.data, rank=rank, penalty=penalty, predicate_count=cells.ones.shape[1])
    return (A @ R @ A.T).transpose(1, 0, 2)


def by_logistic(cells: Cells, rank: int, penalty: float) -> Array:
    with Workers(1) as workers:
        A, R, offsets = logistic.factorise(
            *cells.data,
            rank=rank,
            penalty=penalty,
            passes=_PASSES,
            seed=0,
            predicate_count=cells.ones.shape[1],
            workers=workers,
        )
    return special.expit(A @ R @ A.T + offsets[:, None, None]).transpose(1, 0, 2)


def by_whole_model(cells: Cells, asked: Array, **options: Any) -> Array:
    """The confidences of the asked cells, or 0 where no link has one of the terms. options: of `train`."""

    def triples(rows: Array) -> list[tuple[ox.NamedNode, ...]]:
        return [
            tuple(map(ox.NamedNode, (f"urn:e:{s}", f"urn:p:{p}", f"urn:e:{o}"))) for s, p, o in rows.tolist()
        ]

    stated, store = cells.data[1], ox.Store()
    store.extend(ox.Quad(s, p, o) for s, p, o in triples(stated))
    rows = np.column_stack(np.unravel_index(asked, cells.ones.shape))
    is_seen = np.isin(rows[:, 1], stated[:, 1]) & np.isin(rows[:, ::2], stated[:, ::2]).all(axis=1)
    scores = np.zeros(cells.ones.shape)
    scores.flat[asked[is_seen]] = kbsparql.train(store, jobs=1, **options).score(triples(rows[is_seen]))
    return scores


def normalised(scores: Array, axis: int) -> Array:
    return scores / np.linalg.norm(scores, axis=axis, keepdims=True).clip(1e-12)
