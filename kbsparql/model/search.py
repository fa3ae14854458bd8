"""Finding the unstated triples with the highest confidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, Lists, ids
from kbsparql.model.ballot import SHORTLIST, Queries
from kbsparql.model.calibration import ceiling
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import SIDE
from kbsparql.parallel import Workers, blocks

_SOURCES_PER_TASK = 10_000
_SOURCES_PER_ROUND = 1000
_FIRST_LOOK = 4


class Found(NamedTuple):
    triples: Array
    confidence: Array

    @staticmethod
    def ranked(parts: Iterable["Found"], top: int | None = None) -> "Found":
        """Best first, with ties in the order of the terms."""
        nothing = Found(np.zeros((0, 3), np.int32), np.zeros(0))
        triples, confidence = map(np.concatenate, zip(nothing, *parts, strict=True))
        order = np.lexsort((*triples.T[::-1], -confidence))[:top]
        return Found(triples[order], confidence[order])


@dataclass(frozen=True)
class Question:
    """What else do these sources link to? `among` limits the answers, as a mask of the entities."""

    relation: int
    sources: Array
    among: Array | None = None


def _candidates(predictor: Predictor, question: Question, count: int) -> Iterator[tuple[Array, Array, Array]]:
    """Blocks of sources, unstated answers and their SIDE records: each source's shortlist.

    A lone source looks further, where its shortlist may not hold `count` allowed answers.
    """
    ranker, relation, sources, among = predictor.ranker, question.relation, question.sources, question.among
    if len(sources) > 1 or (among is None and count <= SHORTLIST):
        yield from ranker.shortlists(relation, sources)
        return
    allowed = np.arange(ranker.graph.entity_count) if among is None else np.flatnonzero(among)
    answers = ids(np.setdiff1d(allowed, ranker.graph.answers(relation, sources).entities))
    _, ballot, side = next(
        ranker.ask(relation, Queries.open(sources, Lists(np.array([0, len(answers)]), answers)))
    )
    side = side[~ballot.listed]
    best = np.lexsort((-side["score"], -side["listed"]))[: max(count, SHORTLIST)]
    yield np.repeat(sources, len(best)), answers[best], side[best]


def _answer(predictor: Predictor, question: Question, least: float, top: int | None = None) -> Found:
    """The candidates with a confidence of at least `least`. Those that cannot make the top may be missing."""
    relation = question.relation
    hopeful = [(ids([]), ids([]), np.zeros(0, SIDE))]
    for sources, answers, side in _candidates(predictor, question, top or 0):
        keep = predictor.ceiling(relation, sources, side) >= least
        keep &= True if question.among is None else question.among[answers]
        hopeful.append((sources[keep], answers[keep], side[keep]))
    sources, answers, side = map(np.concatenate, zip(*hopeful, strict=True))

    confidence = np.full(len(sources), -1.0)
    bound = predictor.ceiling(relation, sources, side)
    if top is not None and len(sources) > _FIRST_LOOK * top:
        # The favourites set a bar that spares most of the others their walk back.
        first = np.argsort(-(side["odds"] + np.log(bound + 1e-300)), kind="stable")[: 2 * top]
        confidence[first] = predictor.confidence_given(relation, sources[first], answers[first], side[first])
        least = max(least, np.sort(confidence[first])[-top])
    rest = (confidence < 0) & (bound >= least)
    confidence[rest] = predictor.confidence_given(relation, sources[rest], answers[rest], side[rest])
    keep = (confidence >= least) & (confidence > 0)  # only what is known to be false gets 0
    ends = (answers, sources) if relation & 1 else (sources, answers)
    return Found(
        ids(np.column_stack([ends[0], np.full(len(sources), relation // 2), ends[1]])[keep]), confidence[keep]
    )


def _source_ceilings(predictor: Predictor, relation: int) -> Array:
    """Per entity, a bound on the confidence of all its answers."""
    if predictor.calibration.lead[relation // 2] == relation:
        return ceiling(predictor.ranker.source_expectation(relation))
    return np.full(predictor.ranker.graph.entity_count, np.inf)


def best(predictor: Predictor, questions: Sequence[Question], top: int, least: float) -> Found:
    """The `top` answers over all the questions."""
    rounds = []
    for question in questions:
        bounds = _source_ceilings(predictor, question.relation)[question.sources]
        order = np.argsort(-bounds, kind="stable")
        for block in blocks(len(order), _SOURCES_PER_ROUND):
            rounds.append((question, question.sources[order[block]], bounds[order[block]]))
    found = Found.ranked([])
    for question, sources, bounds in sorted(rounds, key=lambda item: -item[2][0]):
        if bounds[0] >= least:
            part = Question(question.relation, ids(sources), question.among)
            found = Found.ranked([found, _answer(predictor, part, least, top)], top)
            least = found.confidence[-1] if len(found.confidence) == top else least
    return found


def above(predictor: Predictor, predicates: Sequence[int], least: float, workers: Workers) -> Found:
    """Every confident triple in the shortlists of each predicate's lead direction."""

    def questions(lead: int) -> list[Question]:
        sources = ids(np.flatnonzero(_source_ceilings(predictor, lead) >= least))
        return [Question(lead, sources[block]) for block in blocks(len(sources), _SOURCES_PER_TASK)]

    leads = predictor.calibration.lead[list(predicates)].tolist()
    tasks = [question for part in workers.map(questions, leads) for question in part]
    return Found.ranked(workers.map(lambda question: _answer(predictor, question, least), tasks, "Searching"))
