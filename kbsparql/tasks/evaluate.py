"""Filtered ranks of test triples, beside those that frequency alone gives."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from pyoxigraph import NamedNode

from kbsparql.core.arrays import (
    NOBODY,
    Array,
    Lists,
    complete_rows,
    distinct,
    distinct_except,
    ids,
    ranges,
    rows_among,
)
from kbsparql.errors import UsageError
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.triples import TripleLike
from kbsparql.model.ballot import SHORTLIST, Queries
from kbsparql.model.baseline import beaten_by, frequency_ranks
from kbsparql.model.ranker import Ranker
from kbsparql.model.trained import Trained
from kbsparql.parallel import Workers, blocks
from kbsparql.tasks import classify

_ROWS_PER_TASK = 2000
_LEAST_RIVALS = SHORTLIST // 2

TrueAndFalse = tuple[Iterable[TripleLike], Iterable[TripleLike]]


class Metrics(NamedTuple):
    """Over both directions of `triples` test rows. The `unseen` ones count as misses.

    predicate: None for all rows together.
    restated: rows that the graph says in another way, as by an inverse. unrestated_mrr: of the others.
    accuracy and auc_pr: of telling the test rows from `negatives` false ones, if there are any.
    """

    predicate: NamedNode | None
    triples: int
    unseen: int
    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    baseline_mrr: float
    baseline_hits_at_1: float
    baseline_hits_at_3: float
    baseline_hits_at_10: float
    restated: int
    unrestated_mrr: float | None
    negatives: int = 0
    accuracy: float | None = None
    auc_pr: float | None = None


@dataclass(frozen=True)
class Evaluation:
    """stated: how many test rows the model's own graph holds. They flatter the result."""

    overall: Metrics
    predicates: list[Metrics]
    stated: int


def _full_rank(ranker: Ranker, relation: int, query: Queries, answer: int, true: Array) -> float:
    """The rank among all entities: the shortlist first, then the others, each by the vote."""
    entities = ids(np.append(distinct_except(np.arange(ranker.graph.entity_count), true), answer))
    _, ballot, side = next(
        ranker.ask(relation, replace(query, targets=Lists(np.array([0, len(entities)]), entities)))
    )
    side = side[~ballot.listed]
    same_part = side["listed"][:-1] == side["listed"][-1]
    ahead = np.where(same_part, beaten_by(side["score"][:-1], side["score"][-1]), side["listed"][:-1])
    return 1 + float(ahead.sum())


def _model_ranks(ranker: Ranker, truth: LinkGraph, relation: int, sources: Array, answers: Array) -> Array:
    """The model sees none of the test triples: they are filtered out of its answers afterwards.

    An answer behind the shortlist ties with all that are there, unless few rivals are left ahead.
    """
    queries, order = ranker.queries_for(relation, sources, answers)
    ranks, done = np.zeros(len(sources)), 0
    for block, ballot, side in ranker.ask(relation, queries):
        owners, asked = ballot.rows.owners(), queries.sources[block]
        is_rival = ballot.listed & ~truth.states(relation, asked[owners], ballot.rows.entities)
        rivals = np.bincount(owners[is_rival], minlength=len(asked))
        rows = np.flatnonzero(~ballot.listed)
        query, count = owners[rows], rivals[owners[rows]]
        row_of = np.repeat(np.arange(len(rows)), count)
        against = side["score"][is_rival][ranges((np.cumsum(rivals) - rivals)[query], count)]
        inside = 1 + np.bincount(row_of, beaten_by(against, side["score"][rows][row_of]), len(rows))
        behind = truth.entity_count - truth.answer_counts(relation, asked[query]) - count
        rank = np.where(side["listed"][rows], inside, 1 + count + behind / 2)
        for i in np.flatnonzero((side["listed"][rows] == 0) & (count < _LEAST_RIVALS)):
            one = slice(block.start + query[i], block.start + query[i] + 1)
            alone = Queries(queries.sources[one], queries.hidden[one], Lists.empty(1))
            true = truth.answers(relation, alone.sources).entities
            rank[i] = _full_rank(ranker, relation, alone, ballot.rows.entities[rows[i]], true)
        ranks[order[done : done + len(rows)]] = rank
        done += len(rows)
    return ranks


def _metrics(predicate: NamedNode | None, ranks: Array, is_restated: Array) -> Metrics:
    """ranks: (rows, model or baseline, direction), infinite for unseen rows."""
    figures: list[Any] = [
        float(np.mean(values))
        for part in (ranks[:, 0], ranks[:, 1])
        for values in (1 / part, part <= 1, part <= 3, part <= 10)
    ]
    others = ranks[~is_restated, 0]
    figures += [int(is_restated.sum()), float(np.mean(1 / others)) if len(others) else None]
    return Metrics(predicate, len(ranks), int(np.isinf(ranks[:, 0, 0]).sum()), *figures)


def _labelled(model: Trained, triples: TrueAndFalse, workers: Workers) -> classify.Labelled:
    """A row that the model cannot judge gets the confidence 0."""
    true, false = map(model.names.rows, triples)
    rows = np.concatenate([true, false])
    is_true, seen, confidence = (
        np.arange(len(rows)) < len(true),
        model.predictor.can_judge(rows),
        np.zeros(len(rows)),
    )
    if not (seen & is_true).any() or not (seen & ~is_true).any():
        kind = "false" if (seen & is_true).any() else "validation"
        raise UsageError(f"None of the {kind} triples has terms that the model knows and predicts.")
    if both := np.count_nonzero(rows_among(complete_rows(false), true)):
        raise UsageError(f"{both:,} triple(s) are given as both true and false.")
    log = logging.getLogger(__name__)
    if unseen := np.count_nonzero(~seen & ~is_true):
        log.warning(f"The model cannot judge {unseen:,} of the false triples, which count as refused.")
    if denied := np.count_nonzero(rows_among(false, model.snapshot.false)):
        log.warning(f"The model was trained on {denied:,} of the false triples, which flatters it.")
    confidence[seen] = model.predictor.score(rows[seen], workers)
    return classify.Labelled(rows[:, 1], confidence, is_true)


def with_classification(
    result: Evaluation, model: Trained, test: TrueAndFalse, validation: TrueAndFalse | None, workers: Workers
) -> Evaluation:
    rows = _labelled(model, test, workers)
    right = classify.are_right(rows, validation and _labelled(model, validation, workers))

    def extended(metrics: Metrics) -> Metrics:
        own = (
            slice(None)
            if metrics.predicate is None
            else rows.predicate == model.names.predicate(metrics.predicate)
        )
        false = int(np.count_nonzero(~rows.is_true[own]))
        area = classify.average_precision(rows.confidence[own], rows.is_true[own]) if false else None
        return metrics._replace(negatives=false, accuracy=float(right[own].mean()), auc_pr=area)

    return replace(
        result, overall=extended(result.overall), predicates=list(map(extended, result.predicates))
    )


def evaluate(
    model: Trained, test: Iterable[TripleLike], known: Iterable[TripleLike], workers: Workers
) -> Evaluation:
    ranker, rows = model.predictor.ranker, model.names.rows(test)
    graph = ranker.graph
    seen = model.predictor.can_judge(rows)
    if not seen.any():
        raise UsageError(
            f"None of the {len(rows):,} test triples has terms that the model knows and predicts."
        )
    true = np.concatenate([graph.links, rows, model.names.rows(known)])
    truth = graph.with_links(complete_rows(true))
    of_predicate = {number: np.flatnonzero(rows[:, 1] == number) for number in distinct(rows[:, 1]).tolist()}
    of_predicate.pop(NOBODY, None)
    usable = {number: part[seen[part]] for number, part in of_predicate.items()}

    tasks = []
    for number, part in usable.items():
        for way in (0, 1):
            by_source = part[np.argsort(rows[part, 2 * way], kind="stable")]
            tasks += [(2 * number + way, by_source[block]) for block in blocks(len(part), _ROWS_PER_TASK)]

    def rank(task: tuple[int, Array]) -> Array:
        relation, chosen = task
        ends = ids(rows[chosen, 2 * (relation & 1)]), ids(rows[chosen, 2 - 2 * (relation & 1)])
        both = _model_ranks(ranker, truth, relation, *ends), frequency_ranks(graph, truth, relation, *ends)
        return np.column_stack(both)

    ranks = np.full((len(rows), 2, 2), np.inf)
    for (relation, chosen), found in zip(tasks, workers.stream(rank, tasks, "Ranking"), strict=True):
        ranks[chosen, :, relation & 1] = found
    is_restated = seen.copy()
    is_restated[seen] = model.snapshot.restatements.are_restated(rows[seen])
    return Evaluation(
        _metrics(None, ranks, is_restated),
        [
            _metrics(model.names.predicate_term(number), ranks[part], is_restated[part])
            for number, part in of_predicate.items()
        ],
        sum(
            int(graph.states(2 * number, rows[part, 0], rows[part, 2]).sum())
            for number, part in usable.items()
        ),
    )
