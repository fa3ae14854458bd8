"""Every confident link that a graph lacks, with its evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.core.arrays import Array, distinct, rows_among
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model import search
from kbsparql.model.trained import Trained
from kbsparql.options import check_confidence
from kbsparql.parallel import Workers
from kbsparql.tasks.explain import main_evidence
from kbsparql.tasks.statement import Statement


@dataclass(frozen=True)
class MissingLinks:
    """scope: each predicate that was searched, with the missing share behind its confidences.

    about_blank_nodes: confident links left out.
    """

    statements: list[Statement]
    scope: dict[NamedNode, float]
    about_blank_nodes: int


def searched_predicates(snapshot: Snapshot, among: Iterable[int]) -> list[int]:
    """The others are searched only when named."""
    return list(filter(snapshot.states_facts, among))


def has_blank_node(snapshot: Snapshot, triples: Array) -> Array:
    """Its label would mean nothing outside its document."""
    blank = snapshot.entities.starting_with("_:")
    return np.isin(triples[:, 0], blank) | np.isin(triples[:, 2], blank)


def missing_links(
    model: Trained,
    predicates: Iterable[terms.TermLike] | None,
    least: float,
    workers: Workers,
    *,
    subjects: Array | None = None,
    without: Iterable[Iterable[terms.TermLike]] = (),
    per_subject: int | None = None,
    limit: int | None = None,
) -> MissingLinks:
    """subjects: a mask of the entities. without: triples to pass over, before the limits apply."""
    check_confidence(least)
    names = model.names
    if predicates is None:
        scope = searched_predicates(model.snapshot, model.predictor.predicates)
    else:
        scope = sorted(set(map(model.predicted, predicates)))
    barred = names.rows(without)
    left_out = 0

    def usable() -> Iterator[search.Found]:
        nonlocal left_out
        for part in search.above(model.predictor, scope, least, workers, subjects):
            blank = has_blank_node(model.snapshot, part.triples)
            left_out += int(blank.sum())
            yield part.where(~blank & ~rows_among(part.triples, barred))

    triples, confidence = search.limited(usable(), per_subject, limit)
    evidence = np.empty(len(triples), object)

    def collect(predicate: int) -> None:
        rows = np.flatnonzero(triples[:, 1] == predicate)
        evidence[rows] = main_evidence(model, predicate, triples[rows, 0], triples[rows, 2])

    workers.map(collect, distinct(triples[:, 1]).tolist(), "Collecting evidence")
    statements = [
        Statement._make((*names.triple_terms(*triple), value, text))
        for triple, value, text in zip(triples.tolist(), confidence.tolist(), evidence, strict=True)
    ]
    shares = model.predictor.calibration.missing_share
    return MissingLinks(statements, {names.predicate_term(p): float(shares[p]) for p in scope}, left_out)
