"""What a model holds, and how it did on the links that training held out."""

from dataclasses import dataclass
from typing import NamedTuple

from pyoxigraph import NamedNode

from kbsparql.model.trained import Trained
from kbsparql.options import BETTER, IN_PLACE, ONLY_RESTATES, WHOLE
from kbsparql.tasks import path_evidence
from kbsparql.tasks.verdict import quality

_MOST_NAMED = 3


class PredicateInfo(NamedTuple):
    """held_out_mrr: None if no link could be held out. An answer behind the shortlist counts as 0.

    baseline_mrr: the same for ranking entities by how often they already stand in that position.
    verdict: "beats the baseline", "no better than the baseline", "only completes restatements" or
    "too few links to tell".
    restated_by: the property paths that say its links again. Those are hidden too for held_out_mrr,
    and left in for restated_mrr.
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
    restated_mrr: float | None
    restated_by: str | None


@dataclass(frozen=True)
class Info:
    """paths: those given to `train`, with full IRIs. predicates: those that the model predicts.

    read: "whole" or "in-place". For the latter, links and entities are those that training pulled.
    solver: of the latent factors, or None without that family.
    """

    links: int
    entities: int
    classes: int
    families: tuple[str, ...]
    effort: str
    seed: int
    rank: int
    paths: list[str]
    predicates: list[PredicateInfo]
    read: str
    solver: str | None


def info(model: Trained) -> Info:
    ranker, options = model.predictor.ranker, model.options
    graph, restatements = ranker.graph, model.snapshot.restatements

    def describe(predicate: int) -> PredicateInfo:
        held_out = model.held_out[model.held_out["predicate"] == predicate]
        is_restated = predicate in restatements.predicates
        with_restatements = quality(held_out[~held_out["is_bare"]]) if is_restated else None
        held_out = held_out[held_out["is_bare"] == is_restated]
        mrr, baseline, verdict = quality(held_out)
        if with_restatements and with_restatements.verdict == BETTER and verdict != BETTER:
            verdict = ONLY_RESTATES
        paths = map(
            model.names.property_path, restatements.paths(predicate)[:_MOST_NAMED] if is_restated else []
        )
        return PredicateInfo(
            model.names.predicate_term(predicate),
            model.in_place.link_counts[predicate] if model.in_place else int(graph.link_counts[predicate]),
            len(path_evidence.paths_of(ranker, predicate)),
            len(held_out),
            mrr,
            baseline,
            verdict,
            float(model.predictor.calibration.missing_share[predicate]),
            with_restatements and with_restatements.mrr,
            "|".join(paths) or None,
        )

    return Info(
        model.in_place.links if model.in_place else len(graph.links),
        model.in_place.entities if model.in_place else graph.entity_count,
        len(graph.classes),
        options.families,
        options.effort,
        options.seed,
        ranker.families.factors.rank,
        list(model.names.given_paths.values()),
        [describe(predicate) for predicate in model.predictor.predicates],
        IN_PLACE if model.in_place else WHOLE,
        options.solver if "latent" in options.families else None,
    )
