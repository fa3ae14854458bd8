"""Why a triple gets its confidence."""

from dataclasses import dataclass

import numpy as np
from pyoxigraph import NamedNode

from kbsparql.core.arrays import Array, ids
from kbsparql.graph.constraints import REASONS
from kbsparql.graph.triples import TripleLike
from kbsparql.model import shares
from kbsparql.model.trained import Trained
from kbsparql.options import check_whole
from kbsparql.tasks import path_evidence
from kbsparql.tasks.clue_evidence import Clue, clues_of
from kbsparql.tasks.findings import PathEvidence
from kbsparql.terms import Entity, Node

NO_PATH = "no path; only types, literals, relations and latent factors"


@dataclass(frozen=True)
class Explanation:
    """A stated triple is explained with itself hidden.

    ruled_out: why its confidence is 0, if it is denied or breaks the ontology.
    paths: those that weigh most, for or against, in order of weight.
    clues: the subject's class, and its word or value, that speak most for this object.
    shares: each family's part in the triple's lead over its rivals. A negative one speaks
    against the triple. Their absolute values sum to 1.
    """

    subject: Entity
    predicate: NamedNode
    object: Node
    confidence: float
    stated: bool
    ruled_out: str | None
    paths: list[PathEvidence]
    clues: list[Clue]
    shares: dict[str, float]


def explain(model: Trained, triple: TripleLike, top: int) -> Explanation:
    check_whole("top", top)
    subject, predicate, object = model.triple(*triple)
    names, ranker, ends = model.names, model.predictor.ranker, (ids([subject]), ids([object]))
    heaviest = path_evidence.heaviest(ranker, predicate, subject, object, top)
    return Explanation(
        *names.triple_terms(subject, predicate, object),
        float(model.predictor.confidence(2 * predicate, *ends)[0]),
        bool(ranker.graph.states(2 * predicate, *ends)[0]),
        REASONS[model.predictor.constraints.objections(predicate, *ends)[0]],
        path_evidence.named(heaviest, names, names.triple_terms),
        clues_of(model, subject, predicate, object),
        shares.of_triple(ranker, predicate, subject, object),
    )


def main_evidence(model: Trained, predicate: int, subjects: Array, objects: Array) -> list[str]:
    """For each pair, the property path that adds most to its score, or NO_PATH."""
    ranker = model.predictor.ranker
    choices = [NO_PATH, *map(model.names.property_path, path_evidence.paths_of(ranker, predicate))]
    blocks = path_evidence.contributions(ranker, predicate, subjects, objects)
    return [choices[best] for added in blocks for best in np.pad(added, ((0, 0), (1, 0))).argmax(axis=1)]
