"""All that the benchmarks need of kbsparql beyond its public API."""

from collections import defaultdict

import numpy as np

from benchmarks.dataset import Array
from benchmarks.ranking import WAYS, Candidates, ends
from kbsparql import Model
from kbsparql.core.arrays import ids
from kbsparql.model.ballot import Queries
from kbsparql.parallel import Workers


def term_keys(model: Model) -> tuple[list[str], list[str]]:
    """The IRIs of the model's entities and predicates, in the order of their numbers."""
    snapshot = model._state().snapshot
    return list(snapshot.entities.keys), list(snapshot.predicates.keys)


def shortlists(model: Model, rows: Array) -> Candidates:
    """The vote's shortlist for each row's two queries, as `evaluate` ranks it.

    Rows and candidates are in the model's numbers, with -1 for a term that it does not know.
    """
    ranker, found = model._state().predictor.ranker, Candidates.empty(len(rows))
    asking: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for way in WAYS:
        for row, (source, predicate) in enumerate(
            zip(ends(rows, way)[0].tolist(), rows[:, 1].tolist(), strict=True)
        ):
            if source >= 0 and predicate >= 0:
                asking[2 * predicate + way][source].append(row)

    def answer(relation: int) -> None:
        sources = ids(sorted(asking[relation]))
        for block, ballot, side in ranker.ask(relation, Queries.open(sources)):
            cuts = np.cumsum(ballot.rows.lengths())[:-1]
            lists = np.split(ballot.rows.entities, cuts), np.split(side["score"], cuts)
            for source, entities, scores in zip(sources[block].tolist(), *lists, strict=True):
                found.put(relation & 1, asking[relation][source], entities, scores)

    with Workers(1) as workers:
        workers.map(answer, sorted(asking))
    return found
