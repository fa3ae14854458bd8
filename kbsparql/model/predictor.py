"""The confidence of triples."""

from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.core.chance import ceiling_from
from kbsparql.core.confidence import Judge, judge_all
from kbsparql.core.jit import pin
from kbsparql.graph.constraints import Constraints
from kbsparql.graph.evidence import by_predicate
from kbsparql.graph.restatements import NO_RETELLINGS, Restatements
from kbsparql.model.calibration import Calibration
from kbsparql.model.feedback import Feedback
from kbsparql.model.ranker import Ranker
from kbsparql.parallel import Workers

_PAIRS_PER_TASK = 20_000


@dataclass(frozen=True)
class Predictor:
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

    def judge(self, predicate: int) -> Judge:
        lead, heeds = self.calibration.lead[predicate], self.calibration.heeds_restatements(predicate)
        return Judge(
            int(predicate),
            not lead & 1,
            self.calibration.of(predicate),
            self.feedback.of(predicate, len(self.ranker.families.path_models[lead].paths)),
            (
                self.constraints.is_functional(2 * predicate),
                self.constraints.is_functional(2 * predicate + 1),
            ),
            self.constraints.bars(predicate),
            heeds,
            self.restatements.retellings if heeds else NO_RETELLINGS,
        )

    def confidence_given(self, relation: int, sources: Array, answers: Array, side: Array) -> Array:
        """For a caller that already has this direction's SIDE records."""
        back, way = self.ranker.side(relation ^ 1, answers, sources), -1 if relation & 1 else 1
        ends, sides = (ids(sources), ids(answers))[::way], (side, back)[::way]
        return judge_all(pin(self.judge(relation // 2)), *ends, *sides)

    def confidence(self, relation: int, sources: Array, answers: Array) -> Array:
        """The probability that each edge is true, were it not stated."""
        return self.confidence_given(relation, sources, answers, self.ranker.side(relation, sources, answers))

    def score(self, triples: Array, workers: Workers) -> Array:
        """The confidence of each row of subject, predicate and object."""
        tasks = by_predicate(triples, _PAIRS_PER_TASK)

        def score_rows(rows: Array) -> Array:
            return self.confidence(2 * int(triples[rows[0], 1]), triples[rows, 0], triples[rows, 2])

        out = np.zeros(len(triples))
        for rows, confidence in zip(tasks, workers.stream(score_rows, tasks, "Scoring"), strict=True):
            out[rows] = confidence
        return out

    def ceiling(self, relation: int, sources: Array, side: Array) -> Array:
        """A bound on the confidence, which needs only one direction's SIDE records."""
        leads = self.calibration.lead[relation // 2] == relation
        return ceiling_from(leads, self.ranker.source_expectation(relation)[sources], side)
