"""Kinships, UMLS and Nations: cross-validation over all cells of the tensor."""

import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.rescal.cells import Cells, by_als, by_logistic, by_whole_model, normalised
from benchmarks.rescal.row import Row
from kbsparql.core.arrays import Array

PUBLISHED = {"Kinships": 0.95, "UMLS": 0.98, "Nations": 0.84}
FOLDS = 10

_ENOUGH_TO_CHOOSE = 5000  # cells
_CELLS = (
    f"{FOLDS}-fold over all cells, with the test cells set to 0; the mean of the folds' average precision. "
    "Nations' unknown cells are 0 too, and are never tested."
)


class Method(NamedTuple):
    name: str
    solve: Callable[[Cells, int, float], Array]
    ranks: tuple[int, ...]
    penalties: tuple[float, ...]

    @property
    def protocol(self) -> str:
        return (
            f"{_CELLS} Nations' attributes are coupled. Each fold hides ninths of its own training cells, "
            f"{_ENOUGH_TO_CHOOSE:,} cells or more, to choose the rank from {list(self.ranks)} (at most the "
            f"entities), the penalty from {list(self.penalties)}, and whether to normalise: to divide "
            "scores by their norm over the predicates of their entity pair."
        )


ALS = Method("RESCAL-ALS", by_als, (50, 100), (2.5, 3.5, 5, 7, 10, 14, 20))
LOGISTIC = Method("logistic RESCAL", by_logistic, (50,), (3, 9, 27))


def tested(method: Method, cells: Cells, test: Array) -> tuple[float, float]:
    """The area with normalising left to validation, and with normalising throughout."""
    train = cells.without(test)
    inner = train.folds(FOLDS - 1)[: math.ceil(_ENOUGH_TO_CHOOSE / len(test))]
    ranks = sorted({min(rank, len(cells.ones)) for rank in method.ranks})
    grid = list(itertools.product(ranks, method.penalties))

    def areas(known: Cells, hidden: Array, setting: tuple[int, float]) -> tuple[float, float]:
        scores = method.solve(known.without(hidden), *setting)
        return known.area(scores, hidden), known.area(normalised(scores, 1), hidden)

    valid = np.mean([[areas(train, hidden, setting) for setting in grid] for hidden in inner], axis=0)
    best, way = divmod(int(valid.argmax()), 2)
    return areas(cells, test, grid[best])[way], areas(cells, test, grid[valid[:, 1].argmax()])[1]


def rows(data: Path) -> Iterator[Row]:
    for name, published in PUBLISHED.items():
        cells = Cells.read(data / "rescal-tensors", name.lower())
        folds = cells.folds(FOLDS)
        for method in ALS, LOGISTIC:
            chosen, always = np.mean([tested(method, cells, test) for test in folds], axis=0).tolist()
            task = f"{name}, {method.name}"
            yield Row(task, "AUC-PR", chosen, published, method.protocol)
            yield Row(task, "AUC-PR, always normalised", always, published, method.protocol)
        areas = [
            cells.area(by_whole_model(cells.without(test), test, effort="quick"), test) for test in folds
        ]
        protocol = f"{_CELLS} `train --effort quick` on the links alone, then `score`, not normalised."
        yield Row(f"{name}, whole model", "AUC-PR", float(np.mean(areas)), published, protocol)
