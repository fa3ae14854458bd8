"""The likeliest missing triples, and the confidence of given ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from pyoxigraph import NamedNode

from kbsparql.core.arrays import Array, ids
from kbsparql.errors import UsageError
from kbsparql.graph.names import Names
from kbsparql.model.ballot import SHORTLIST
from kbsparql.model.trained import Trained
from kbsparql.options import check_confidence, check_whole
from kbsparql.parallel import Workers
from kbsparql.terms import Entity, Node, TermLike
lazy from kbsparql.graph.things import members_of
lazy from kbsparql.model import search
lazy from kbsparql.model.search import Found, Question


class Prediction(NamedTuple):
    """`confidence` is the probability that the triple is true, were it not stated."""

    subject: Entity
    predicate: NamedNode
    object: Node
    confidence: float


@dataclass(frozen=True)
class Pattern:
    """A triple with open positions. `candidates` limits what may fill them."""

    subject: TermLike | None = None
    predicate: TermLike | None = None
    object: TermLike | None = None
    subject_class: TermLike | None = None
    object_class: TermLike | None = None
    candidates: Iterable[TermLike] | None = None

    @property
    def is_one_query(self) -> bool:
        """Whether it gives a predicate and one end. Any other takes a search."""
        return self.predicate is not None and (self.subject is None) != (self.object is None)


def predictions(names: Names, found: Found) -> list[Prediction]:
    rows = zip(found.triples.tolist(), found.confidence.tolist(), strict=True)
    return [Prediction(*names.triple_terms(*triple), confidence) for triple, confidence in rows]


def _allowed(
    model: Trained, given: int | None, of_class: TermLike | None, candidates: Array | None
) -> Array | None:
    """A mask of the entities that may stand in one position, or None for all."""
    graph = model.snapshot.graph
    named = candidates if given is None else [given]
    if named is None and of_class is None:
        return None
    allowed = np.full(graph.entity_count, named is None)
    allowed[[] if named is None else named] = True
    if of_class is not None:
        allowed &= members_of(model.snapshot, of_class)
    return allowed


def _from_the_shortlist(
    model: Trained, subject: int | None, predicate: int, object: int | None, top: int, least: float
) -> list[Prediction]:
    names, way = model.names, int(subject is None)
    source = cast(int, object if way else subject)
    given, link = cast(Any, names.entity_term(source)), names.predicate_term(predicate)
    found = (
        (cast(Any, names.entity_term(answer)), confidence)
        for answer, confidence in model.recall.best(2 * predicate + way, source, top, least)
    )
    return [
        Prediction(term, link, given, it) if way else Prediction(given, link, term, it) for term, it in found
    ]


def check_question(pattern: Pattern, top: int, least: float) -> None:
    check_whole("top", top)
    check_confidence(least)
    given = sum(term is not None for term in (pattern.subject, pattern.predicate, pattern.object))
    if given not in (1, 2):
        raise UsageError(
            "Give one or two of subject, predicate and object. For all three, use explain or score."
        )


def predict(
    model: Trained, pattern: Pattern, top: int, least: float, workers: Workers | None = None
) -> list[Prediction]:
    check_question(pattern, top, least)
    names, predictor = model.names, model.predictor
    subject = None if pattern.subject is None else names.subject(pattern.subject)
    object = None if pattern.object is None else names.entity(pattern.object)
    predicates = predictor.predicates if pattern.predicate is None else [model.predicted(pattern.predicate)]
    is_limited = any(
        it is not None for it in (pattern.subject_class, pattern.object_class, pattern.candidates)
    )
    if pattern.is_one_query and not is_limited and top <= SHORTLIST:
        return _from_the_shortlist(model, subject, predicates[0], object, top, least)
    candidates = None
    if pattern.candidates is not None and subject is not None and object is not None:
        predicates = sorted(set(map(model.predicted, pattern.candidates)))
    elif pattern.candidates is not None:
        candidates = ids([names.entity(candidate) for candidate in pattern.candidates])
    ends = (
        _allowed(model, subject, pattern.subject_class, candidates),
        _allowed(model, object, pattern.object_class, candidates),
    )

    def question(predicate: int) -> Question:
        lead = int(predictor.calibration.lead[predicate]) & 1
        way = lead if (subject is None) == (object is None) else int(subject is None)
        allowed = ends[way]
        sources = np.arange(len(model.snapshot.entities)) if allowed is None else np.flatnonzero(allowed)
        return Question(2 * predicate + way, ids(sources), ends[1 - way])

    return predictions(
        names, search.best(predictor, [question(predicate) for predicate in predicates], top, least, workers)
    )
