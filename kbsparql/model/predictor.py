"""The confidence of triples."""

from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.graph.constraints import Constraints
from kbsparql.graph.evidence import triples_of
from kbsparql.graph.restatements import Restatements
from kbsparql.model.calibration import Calibration, ceiling, exclusive_ceiling
from kbsparql.model.feedback import Feedback
from kbsparql.model.ranker import Ranker
from kbsparql.parallel import Workers, blocks

_PAIRS_PER_TASK = 20_000
_LEAST = 1e-300  # 0 is kept for what is ruled out


@dataclass(frozen=True)
class Predictor:
    """Every confidence that kbsparql reports comes from `confidence_given`."""

    ranker: Ranker
    calibration: Calibration
    feedback: Feedback
    constraints: Constraints
    restatements: Restatements

    @property
    def predicates(self) -> list[int]:
        """The predicates that the model predicts."""
        return [relation // 2 for relation in self.ranker.families.path_models if not relation & 1]

    def predicts(self, predicate: int) -> bool:
        return 2 * predicate in self.ranker.families.path_models

    def can_judge(self, triples: Array) -> Array:
        return (triples != NOBODY).all(axis=1) & np.isin(triples[:, 1], self.predicates)

    def confidence_given(self, relation: int, sources: Array, answers: Array, side: Array) -> Array:
        """For a caller that already has this direction's SIDE records."""
        back = self.ranker.side(relation ^ 1, answers, sources)
        lead_first = (side, back) if self.calibration.lead[relation // 2] == relation else (back, side)
        predicate = relation // 2
        triples = triples_of(relation, sources, answers)
        is_restated = self.calibration.heeds_restatements(predicate) and self.restatements.are_restated(
            triples
        )
        chance = self.calibration.confidence(predicate, *lead_first, is_restated)
        chance = chance * self.feedback.of(predicate, lead_first[0])
        for way, own in enumerate([side, back]):
            if self.constraints.is_functional(relation ^ way):
                chance = np.minimum(chance, exclusive_ceiling(own))
        return np.where(
            self.constraints.objections(predicate, triples[:, 0], triples[:, 2]),
            0.0,
            np.maximum(chance, _LEAST),
        )

    def confidence(self, relation: int, sources: Array, answers: Array) -> Array:
        """The probability that each edge is true, were it not stated."""
        return self.confidence_given(relation, sources, answers, self.ranker.side(relation, sources, answers))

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

    def ceiling(self, relation: int, sources: Array, side: Array) -> Array:
        """A bound on the confidence, which needs only one direction's SIDE records."""
        if self.calibration.lead[relation // 2] == relation:
            return ceiling(self.ranker.source_expectation(relation)[sources], side["odds"])
        return ceiling(side["expected"])
