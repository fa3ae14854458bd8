"""Every confident link that a graph lacks, with its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.model import search
from kbsparql.model.trained import Trained
from kbsparql.options import check_confidence
from kbsparql.parallel import Workers
from kbsparql.tasks.explain import main_evidence


class Statement(NamedTuple):
    """`evidence` is the property path that adds most to the score."""

    subject: NamedNode
    predicate: NamedNode
    object: NamedNode
    confidence: float
    evidence: str


@dataclass(frozen=True)
class MissingLinks:
    """scope: the predicates that were searched. about_blank_nodes: confident links left out."""

    statements: list[Statement]
    scope: list[NamedNode]
    about_blank_nodes: int


def missing_links(
    model: Trained, predicates: Iterable[terms.TermLike] | None, least: float, workers: Workers
) -> MissingLinks:
    """Predicates of RDF, RDFS and OWL, other than rdf:type, are searched only when named."""
    check_confidence(least)
    names = model.names
    if predicates is None:
        scope = [p for p in model.predictor.predicates if not terms.is_axiom(names.predicate_term(p).value)]
    else:
        scope = sorted(set(map(model.predicted, predicates)))
    triples, confidence = search.above(model.predictor, scope, least, workers)
    # A blank node's label means nothing outside its document.
    named = ~np.isin(triples[:, [0, 2]], model.snapshot.entities.starting_with("_:")).any(axis=1)
    triples, confidence = triples[named], confidence[named]
    evidence = np.empty(len(triples), object)

    def collect(predicate: int) -> None:
        rows = np.flatnonzero(triples[:, 1] == predicate)
        evidence[rows] = main_evidence(model, predicate, triples[rows, 0], triples[rows, 2])

    workers.map(collect, scope, "Collecting evidence")
    statements = [
        Statement._make((*names.triple_terms(*triple), value, text))
        for triple, value, text in zip(triples.tolist(), confidence.tolist(), evidence, strict=True)
    ]
    return MissingLinks(statements, [names.predicate_term(p) for p in scope], int(np.count_nonzero(~named)))
