"""The confidence of given triples, combined with an extractor's where they carry one."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.errors import UnknownTermError, UsageError
from kbsparql.graph.triples import Candidate
from kbsparql.model.fusion import fuse
from kbsparql.model.search import Found
from kbsparql.model.trained import Trained
from kbsparql.parallel import Workers
from kbsparql.tasks.predict import Prediction, predictions
from kbsparql.terms import TermLike


class Fused(NamedTuple):
    """`confidence` is the graph's alone. It is None, and the terms are as given, if one is unknown."""

    subject: TermLike
    predicate: TermLike
    object: TermLike
    confidence: float | None
    extractor_confidence: float
    combined_confidence: float


class Scores(NamedTuple):
    """found: the candidates that the model can judge, whose places are `judged`. final: for all."""

    found: Found
    judged: list[int]
    final: Array
    is_fused: bool


def score(model: Trained, candidates: Sequence[Candidate], workers: Workers) -> Scores:
    """An extractor meets new entities all the time, so its candidates keep their confidence for those."""
    extracted = np.array([c.extracted for c in candidates if c.extracted is not None])
    if 0 < len(extracted) < len(candidates):
        raise UsageError("Some of the triples have a confidence and some have none. Give it for all or none.")
    rows = model.names.rows(candidate.triple for candidate in candidates)
    can_judge = model.predictor.can_judge(rows)
    if unknown := np.flatnonzero(~can_judge).tolist():
        first = candidates[unknown[0]]
        try:
            model.triple(*first.triple)
        except UnknownTermError as error:
            cause = f"{first.place}: {error}" if first.place else str(error)
            if not len(extracted) or not can_judge.any():
                raise UnknownTermError(cause) from None
            logging.getLogger(__name__).warning(
                f"{len(unknown):,} triple(s) cannot be judged, and keep their own confidence. {cause}"
            )
    triples, judged = rows[can_judge], np.flatnonzero(can_judge).tolist()
    found = Found(triples, model.predictor.score(triples, workers))
    # What `predict` wrote is no second opinion.
    if not len(extracted) or (not unknown and np.allclose(extracted, found.confidence, rtol=1e-9, atol=0)):
        return Scores(found, judged, found.confidence, False)
    extracted[judged] = fuse(model, found.confidence, extracted[judged], workers)
    return Scores(found, judged, extracted, True)


def score_rows(
    model: Trained, candidates: Sequence[Candidate], workers: Workers
) -> list[Prediction] | list[Fused]:
    found, judged, final, is_fused = score(model, candidates, workers)
    rows = predictions(model.names, found)
    if not is_fused:
        return rows
    known = dict(zip(judged, rows, strict=True))
    return [
        Fused._make((*known.get(place, (*candidate.triple, None)), candidate.extracted, combined))
        for place, (candidate, combined) in enumerate(zip(candidates, final.tolist(), strict=True))
    ]
