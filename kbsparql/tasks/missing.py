"""Every confident link that a graph lacks, with its evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.errors import UnknownTermError
from kbsparql.model import search
from kbsparql.model.trained import Trained
from kbsparql.options import check_confidence
from kbsparql.parallel import Workers
from kbsparql.tasks.explain import main_evidence
from kbsparql.tasks.statement import Statement

_ROW = np.dtype((np.void, 12))  # three int32, compared as one


@dataclass(frozen=True)
class MissingLinks:
    """scope: each predicate that was searched, with the missing share behind its confidences.

    about_blank_nodes: confident links left out.
    """

    statements: list[Statement]
    scope: dict[NamedNode, float]
    about_blank_nodes: int


def instances_of(model: Trained, given: terms.TermLike) -> Array:
    """A mask of the entities of a class or its subclasses."""
    instances = model.snapshot.graph.instances[:, [model.names.entity(given)]].toarray().ravel() > 0
    if not instances.any():
        raise UnknownTermError(f"{given} is not a class with instances in this graph.")
    return instances


def _rows(triples: Array) -> Array:
    return ids(triples).reshape(-1, 3).view(_ROW).ravel()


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
    """Predicates of RDF, RDFS and OWL, other than rdf:type, are searched only when named.

    subjects: a mask of the entities. without: triples to pass over, which take no place under the limits.
    """
    check_confidence(least)
    names = model.names
    if predicates is None:
        scope = [p for p in model.predictor.predicates if not terms.is_axiom(names.predicate_term(p).value)]
    else:
        scope = sorted(set(map(model.predicted, predicates)))
    numbered = [list(map(names.find, triple, ("entity", "predicate", "entity"))) for triple in without]
    # The row of nobody matches nothing, and spares the look-up below an empty case.
    barred = np.sort(_rows(ids([*numbered, [NOBODY] * 3])))
    # A blank node's label means nothing outside its document.
    is_blank = np.zeros(len(model.snapshot.entities), bool)
    is_blank[model.snapshot.entities.starting_with("_:")] = True
    left_out = 0

    def usable() -> Iterator[search.Found]:
        nonlocal left_out
        for part in search.above(model.predictor, scope, least, workers, subjects):
            blank, rows = is_blank[part.triples[:, [0, 2]]].any(axis=1), _rows(part.triples)
            left_out += int(blank.sum())
            yield part.where(~blank & (barred.take(np.searchsorted(barred, rows), mode="clip") != rows))

    triples, confidence = search.limited(usable(), per_subject, limit)
    evidence = np.empty(len(triples), object)

    def collect(predicate: int) -> None:
        rows = np.flatnonzero(triples[:, 1] == predicate)
        evidence[rows] = main_evidence(model, predicate, triples[rows, 0], triples[rows, 2])

    workers.map(collect, np.unique(triples[:, 1]).tolist(), "Collecting evidence")
    statements = [
        Statement._make((*names.triple_terms(*triple), value, text))
        for triple, value, text in zip(triples.tolist(), confidence.tolist(), evidence, strict=True)
    ]
    shares = model.predictor.calibration.missing_share
    return MissingLinks(statements, {names.predicate_term(p): float(shares[p]) for p in scope}, left_out)
