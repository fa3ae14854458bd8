"""What a model holds, and how it did on the links that training held out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyoxigraph import NamedNode

from kbsparql.model.trained import Trained
from kbsparql.tasks import path_evidence


class PredicateInfo(NamedTuple):
    """held_out_mrr: None if no link could be held out. An answer behind the shortlist counts as 0.

    missing_share: the share of this predicate's true links that the confidences take to be missing.
    """

    predicate: NamedNode
    links: int
    rules: int
    held_out: int
    held_out_mrr: float | None
    missing_share: float


@dataclass(frozen=True)
class Info:
    """predicates: those that the model predicts."""

    links: int
    entities: int
    classes: int
    families: tuple[str, ...]
    effort: str
    seed: int
    rank: int
    predicates: list[PredicateInfo]


def info(model: Trained) -> Info:
    ranker, options = model.predictor.ranker, model.options
    graph = ranker.graph

    def describe(predicate: int) -> PredicateInfo:
        ranks = model.held_out["rank"][model.held_out["predicate"] == predicate]
        return PredicateInfo(
            model.names.predicate_term(predicate),
            int(graph.link_counts[predicate]),
            len(path_evidence.paths_of(ranker, predicate)),
            len(ranks),
            float(np.mean(1 / ranks)) if len(ranks) else None,
            float(model.predictor.calibration.missing_share[predicate]),
        )

    return Info(
        len(graph.links),
        graph.entity_count,
        len(graph.classes),
        options.families,
        options.effort,
        options.seed,
        ranker.families.factors.rank,
        [describe(predicate) for predicate in model.predictor.predicates],
    )
