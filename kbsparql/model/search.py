"""Finding the unstated triples with the highest confidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, Lists, distinct_except, ids
from kbsparql.core.chance import ceiling
from kbsparql.core.standing import SIDE
from kbsparql.graph.evidence import triples_of
from kbsparql.model.ballot import SHORTLIST, Queries
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import Ranker
from kbsparql.parallel import Workers, blocks, progress

_SOURCES_PER_TASK = 10_000
_SOURCES_PER_ROUND = 1000
_FIRST_LOOK = 4
_MANY_SOURCES = 50_000
_SOURCES_TO_COMPARE = 2000
_SOURCES_PASSED_OVER = 0.005
_ROUNDING = 0.01


class Found(NamedTuple):
    triples: Array
    confidence: Array

    @staticmethod
    def ranked(parts: Iterable[Found], top: int | None = None) -> Found:
        """Best first, with ties in the order of the terms."""
        nothing = Found(np.zeros((0, 3), np.int32), np.zeros(0))
        triples, confidence = map(np.concatenate, zip(nothing, *parts, strict=True))
        order = np.lexsort((*triples.T[::-1], -confidence))[:top]
        return Found(triples[order], confidence[order])

    def where(self, keep: Array) -> Found:
        return Found(self.triples[keep], self.confidence[keep])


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
    answers = ids(distinct_except(allowed, ranker.graph.answers(relation, sources).entities))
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
    return Found(triples_of(relation, sources, answers)[keep], confidence[keep])


def _source_ceilings(predictor: Predictor, relation: int) -> Array:
    """Per entity, a bound on the confidence of all its answers."""
    if predictor.calibration.lead[relation // 2] == relation:
        return ceiling(predictor.ranker.source_expectation(relation))
    return np.full(predictor.ranker.graph.entity_count, np.inf)


def _are_like_sources(ranker: Ranker, relation: int) -> Array:
    """False for entities that look less like a source than nearly all do once they lose their few answers."""
    graph, prior = ranker.graph, ranker.panel(relation ^ 1).prior
    sources, answers = graph.edges(relation)
    one_each = np.unique(sources, return_index=True)[1]
    if len(one_each) < _SOURCES_TO_COMPARE:
        return np.ones(graph.entity_count, bool)
    tried = one_each[np.linspace(0, len(one_each) - 1, _SOURCES_TO_COMPARE).astype(int)]
    rows = graph.profiles.without_edges(
        relation ^ 1, answers[tried], sources[tried], np.ones(len(tried), bool)
    )
    lowest = np.quantile(prior.log_expected(prior.parts_of(rows)), _SOURCES_PASSED_OVER)
    return ranker.source_expectation(relation) >= lowest - _ROUNDING


def best(
    predictor: Predictor,
    questions: Sequence[Question],
    top: int,
    least: float,
    workers: Workers | None = None,
) -> Found:
    """The `top` answers over all the questions."""

    def rounds_of(question: Question) -> list[tuple[float, Question]]:
        """Its sources in parts, each with a bound on their confidences."""
        bounds, sources = _source_ceilings(predictor, question.relation), question.sources
        sources = ids(sources[np.argsort(-bounds[sources], kind="stable")])
        if len(sources) > _MANY_SOURCES:
            is_searched = _are_like_sources(predictor.ranker, question.relation)[sources]
            is_searched[:_SOURCES_PER_ROUND] = True  # so that a complete predicate gets its rows too
            sources = sources[is_searched]
        parts = (sources[block] for block in blocks(len(sources), _SOURCES_PER_ROUND))
        return [(bounds[part[0]], replace(question, sources=part)) for part in parts]

    def answer(asked: tuple[Question, float]) -> Found:
        return _answer(predictor, *asked, top)

    rounds = [it for own in (workers.map if workers else map)(rounds_of, questions) for it in own]
    rounds.sort(key=lambda it: -it[0])
    # Drawn one by one, so that each round starts from the bar that the earlier ones have set.
    hopeful = ((question, least) for bound, question in rounds if bound >= least)
    found = Found.ranked([])
    for part in (
        progress("Searching", len(rounds), workers.ahead(answer, hopeful))
        if workers
        else map(answer, hopeful)
    ):
        found = Found.ranked([found, part], top)
        least = found.confidence[-1] if len(found.confidence) == top else least
    return found


def above(
    predictor: Predictor,
    predicates: Sequence[int],
    least: float,
    workers: Workers,
    subjects: Array | None = None,
) -> Iterator[Found]:
    """Every confident triple in the shortlists of each predicate's lead direction, in parts.

    subjects: a mask of the entities that may be one.
    """

    def questions(lead: int) -> list[Question]:
        hopeful = _source_ceilings(predictor, lead) >= least
        if np.count_nonzero(hopeful) > _MANY_SOURCES:
            hopeful &= _are_like_sources(predictor.ranker, lead)
        sources = ids(np.flatnonzero(hopeful if subjects is None or lead & 1 else hopeful & subjects))
        return [Question(lead, sources[block]) for block in blocks(len(sources), _SOURCES_PER_TASK)]

    def answer(question: Question) -> Found:
        found = _answer(predictor, question, least)
        return found if subjects is None else found.where(subjects[found.triples[:, 0]])

    leads = predictor.calibration.lead[list(predicates)].tolist()
    tasks = [
        question for part in workers.farm(questions, leads, "Choosing where to search") for question in part
    ]
    return workers.farm(answer, tasks, "Searching")


def _within_limits(parts: list[Found], per_subject: int | None, total: int | None) -> Found:
    found = Found.ranked(parts)
    if per_subject is not None:
        order = np.argsort(found.triples[:, 0], kind="stable")
        subjects = found.triples[order, 0]
        place = np.arange(len(order)) - np.searchsorted(subjects, subjects)
        found = found.where(np.sort(order[place < per_subject]))
    return found.where(np.arange(len(found.confidence))[:total])


def limited(parts: Iterable[Found], per_subject: int | None, total: int | None) -> Found:
    """The best of each subject, and of those the best in all. Holds about twice that, and one part."""
    held: list[Found] = []
    count = kept = 0
    for part in parts:
        held.append(part)
        count += len(part.confidence)
        # Cutting only once the pile has doubled keeps the sorting near linear.
        if (per_subject or total) and count > 2 * kept:
            held = [_within_limits(held, per_subject, total)]
            count = kept = len(held[0].confidence)
    return _within_limits(held, per_subject, total)
