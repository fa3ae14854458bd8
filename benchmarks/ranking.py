"""The one ranking that every system's answers go through."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.dataset import Array, Dataset

TOP = 100
WAYS = (0, 1)
"""Way 0 asks for a row's object, and way 1 for its subject."""


def ends(rows: Array, way: int) -> tuple[Array, Array]:
    """What each row's query gives, and what it asks for."""
    return rows[:, 2 * way], rows[:, 2 - 2 * way]


def query_keys(rows: Array, way: int) -> Array:
    return ends(rows, way)[0].astype(np.int64) << 32 | rows[:, 1]


def answers_by_query(rows: Array, way: int, asking: Array) -> dict[tuple[int, int], list[int]]:
    """What `rows` answer to the queries of the `asking` rows, by source and predicate."""
    rows = rows[np.isin(query_keys(rows, way), query_keys(asking, way))]
    sources, answers = ends(rows, way)
    found = defaultdict(list)
    for source, predicate, answer in zip(
        sources.tolist(), rows[:, 1].tolist(), answers.tolist(), strict=True
    ):
        found[source, predicate].append(answer)
    return found


@dataclass(frozen=True)
class Candidates:
    """Both are (ways, rows, TOP), in any order. An empty place has the score -inf."""

    entities: Array
    scores: Array

    @staticmethod
    def empty(rows: int) -> Candidates:
        shape = len(WAYS), rows, TOP
        return Candidates(np.full(shape, -1, np.int32), np.full(shape, -np.inf))

    def put(self, way: int, rows: int | list[int], entities: Array, scores: Array) -> None:
        """Keep the best candidates of a query, for each of the rows that ask it."""
        if np.isnan(scores).any():
            raise ValueError("A candidate's score is not a number.")
        best = np.argpartition(-scores, TOP)[:TOP] if len(scores) > TOP else np.arange(len(scores))
        self.entities[way, rows, : len(best)] = entities[best]
        self.scores[way, rows, : len(best)] = scores[best]

    def as_listed(self) -> Candidates:
        """Scored by their places, so that none tie."""
        return Candidates(self.entities, np.where(self.scores > -np.inf, -np.arange(TOP), -np.inf))

    def save(self, folder: Path) -> None:
        np.savez(folder / "candidates.npz", entities=self.entities, scores=self.scores)

    @staticmethod
    def load(folder: Path) -> Candidates:
        with np.load(folder / "candidates.npz") as saved:
            return Candidates(saved["entities"], saved["scores"])


def rank_among(own: float, rivals: Array) -> float:
    """Ties are averaged."""
    return 1 + float(np.sum(rivals > own) + np.sum(rivals == own) / 2)


def filtered_ranks(data: Dataset, candidates: Candidates) -> Array:
    """(ways, test rows). True answers of any split are no rivals.

    The rank is infinite for an answer that is not listed, or a row with a term that training lacks.
    """
    test = data.test
    seen = np.isin(test[:, ::2], data.train[:, ::2]).all(axis=1) & np.isin(test[:, 1], data.train[:, 1])
    ranks = np.full((len(WAYS), len(test)), np.inf)
    for way in WAYS:
        true, (sources, answers) = answers_by_query(data.rows, way, test), ends(test, way)
        for row in np.flatnonzero(seen):
            entities, scores = candidates.entities[way, row], candidates.scores[way, row]
            own = scores[entities == answers[row]].max(initial=-np.inf)
            if own > -np.inf:
                is_true = np.isin(entities, true[sources[row], test[row, 1]])
                ranks[way, row] = rank_among(own, scores[~is_true])
    return ranks


def mrr(ranks: Array) -> float:
    return float(np.mean(1 / ranks))


def hits(ranks: Array, at: int) -> float:
    return float(np.mean(ranks <= at))
