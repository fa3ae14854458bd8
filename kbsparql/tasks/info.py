"""What a model holds, and how it did on the links that training held out."""

from dataclasses import dataclass
from typing import NamedTuple

from pyoxigraph import NamedNode

from kbsparql.model.trained import Trained
from kbsparql.tasks import path_evidence
from kbsparql.tasks.verdict import quality


class PredicateInfo(NamedTuple):
    """held_out_mrr: None if no link could be held out. An answer behind the shortlist counts as 0.

    baseline_mrr: the same for ranking entities by how often they already stand in that position.
    verdict: "beats the baseline", "no better than the baseline" or "too few links to tell".
    missing_share: the share of this predicate's true links that the confidences take to be missing.
    """

    predicate: NamedNode
    links: int
    rules: int
    held_out: int
    held_out_mrr: float | None
    baseline_mrr: float | None
    verdict: str
    missing_share: float


@dataclass(frozen=True)
class Info:
    """paths: those given to `train`, with full IRIs. predicates: those that the model predicts."""

    links: int
    entities: int
    classes: int
    families: tuple[str, ...]
    effort: str
    seed: int
    rank: int
    paths: list[str]
    predicates: list[PredicateInfo]


def info(model: Trained) -> Info:
    ranker, options = model.predictor.ranker, model.options
    graph = ranker.graph

    def describe(predicate: int) -> PredicateInfo:
        held_out = model.held_out[model.held_out["predicate"] == predicate]
        return PredicateInfo(
            model.names.predicate_term(predicate),
            int(graph.link_counts[predicate]),
            len(path_evidence.paths_of(ranker, predicate)),
            len(held_out),
            *quality(held_out),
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
        list(model.names.given_paths.values()),
        [describe(predicate) for predicate in model.predictor.predicates],
    )
