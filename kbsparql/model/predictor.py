"""The confidence of triples, and the search for confident ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array, Lists, ids
from kbsparql.model.ballot import Queries
from kbsparql.model.calibration import Calibration, ceiling
from kbsparql.model.ranker import SIDE, Ranker
from kbsparql.parallel import Workers, blocks

_SOURCES_PER_TASK = 20_000
_PAIRS_PER_TASK = 200_000


@dataclass(frozen=True)
class Predictor:
    """Every confidence that kbsparql reports comes from `_confidence`."""

    ranker: Ranker
    calibration: Calibration

    @property
    def predicates(self) -> list[int]:
        """The predicates that the model predicts."""
        return [relation // 2 for relation in self.ranker.families.path_models if not relation & 1]

    def _confidence(self, relation: int, sources: Array, answers: Array, side: Array) -> Array:
        back = self.ranker.side(relation ^ 1, answers, sources)
        lead_first = (side, back) if self.calibration.lead[relation // 2] == relation else (back, side)
        return self.calibration.confidence(relation // 2, *lead_first)

    def confidence(self, relation: int, sources: Array, answers: Array) -> Array:
        """The probability that each edge is true, were it not stated."""
        return self._confidence(relation, sources, answers, self.ranker.side(relation, sources, answers))

    def score(self, triples: Array, workers: Workers) -> Array:
        """The confidence of each row of subject, predicate and object."""
        order = np.lexsort((triples[:, 0], triples[:, 1]))
        runs = np.split(order, np.flatnonzero(np.diff(triples[order, 1])) + 1)
        tasks = [run[block] for run in runs for block in blocks(len(run), _PAIRS_PER_TASK)]

        def score_rows(rows: Array) -> Array:
            return self.confidence(2 * int(triples[rows[0], 1]), triples[rows, 0], triples[rows, 2])

        out = np.zeros(len(triples))
        for rows, confidence in zip(tasks, workers.stream(score_rows, tasks, "Scoring"), strict=True):
            out[rows] = confidence
        return out

    def best_answers(self, relation: int, source: int, count: int, among: Array | None = None) -> tuple[Array, Array]:
        """The `count` unstated answers that the vote likes best, and their confidences.

        The shortlist comes first, so that all entities are scored only when it falls short.
        """
        sources = ids([source])
        _, answers, side = next(self.ranker.shortlists(relation, sources))
        if among is not None or len(answers) < count:
            everyone = np.arange(self.ranker.graph.entity_count) if among is None else among
            answers = ids(np.setdiff1d(everyone, self.ranker.graph.answers(relation, sources).entities))
            targets = Lists(np.array([0, len(answers)]), answers)
            _, ballot, side = next(self.ranker.ask(relation, Queries.open(sources, targets)))
            side = side[~ballot.listed]
        best = np.lexsort((answers, -side["score"], -side["listed"]))[:count]
        return answers[best], self._confidence(relation, np.repeat(sources, len(best)), answers[best], side[best])

    def search(self, predicates: list[int], least: float, workers: Workers) -> Iterator[tuple[Array, Array]]:
        """Blocks of unstated triples with a confidence of at least `least`, and those confidences.

        Looks through the shortlist of every source, in each predicate's lead direction.
        """
        leads = [int(self.calibration.lead[predicate]) for predicate in predicates]
        plausible = workers.map(lambda lead: ids(np.flatnonzero(ceiling(self.ranker.source_expectation(lead)) >= least)), leads)
        tasks = [
            (lead, sources[block])
            for lead, sources in zip(leads, plausible, strict=True)
            for block in blocks(len(sources), _SOURCES_PER_TASK)
        ]
        return workers.stream(lambda task: self._search(*task, least), tasks, "Searching")

    def _search(self, relation: int, plausible: Array, least: float) -> tuple[Array, Array]:
        expectation = self.ranker.source_expectation(relation)
        hopeful = [(ids([]), ids([]), np.zeros(0, SIDE))]
        for sources, answers, side in self.ranker.shortlists(relation, plausible):
            keep = ceiling(expectation[sources], side["odds"]) >= least
            hopeful.append((sources[keep], answers[keep], side[keep]))
        sources, answers, side = map(np.concatenate, zip(*hopeful, strict=True))
        confidence = self._confidence(relation, sources, answers, side)
        keep = confidence >= least
        return triples_of(relation, sources[keep], answers[keep]), confidence[keep]


def triples_of(relation: int, sources: Array, answers: Array) -> Array:
    """Edges of a relation as rows of subject, predicate and object."""
    ends = (answers, sources) if relation & 1 else (sources, answers)
    return ids(np.column_stack([ends[0], np.full(len(sources), relation // 2), ends[1]]))
