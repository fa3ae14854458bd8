"""Hiding some of a graph's links, to see whether the confidences hold on it."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy
from pyoxigraph import NamedNode

from kbsparql.core.arrays import Array, rows_among, union
from kbsparql.errors import TooLittleDataError
from kbsparql.graph.names import Names
from kbsparql.graph.raw import RawGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model import search
from kbsparql.model.trained import Trained
from kbsparql.options import REPORTED_CONFIDENCES
from kbsparql.parallel import Workers, random_stream
from kbsparql.tasks.missing import has_blank_node, searched_predicates
from kbsparql.terms import TermLike

_BIN_EDGES = 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0


class TrialRow(NamedTuple):
    """The predictions with a confidence from `least` up to `below`, of one predicate or of all.

    stated: their mean confidence. observed: the share of them that had been hidden, with its 95%
    interval from `low` to `high`. recovered: the share of the hidden links that they are.
    """

    predicate: NamedNode | None
    least: float
    below: float | None
    hidden: int
    predictions: int
    stated: float | None
    observed: float | None
    low: float | None
    high: float | None
    recovered: float


@dataclass(frozen=True)
class Trial:
    """hidden_share: of the links of the predicates that were tried.

    restated: right predictions that the rest of the graph says in another way, as by an inverse.
    missing_share: what the model took to be missing of those, without being told.
    """

    hidden: int
    hidden_share: float
    restated: int
    missing_share: float
    thresholds: list[TrialRow]
    bins: list[TrialRow]
    predicates: list[TrialRow]
    names: Names = field(repr=False, compare=False)  # private to the command line


def _raw_rows(raw: RawGraph, snapshot: Snapshot, links: Array) -> Array:
    entities, predicates = (
        np.array([raw.number(key) for key in index.keys])
        for index in (snapshot.entities, snapshot.predicates)
    )
    return np.column_stack([entities[links[:, 0]], predicates[links[:, 1]], entities[links[:, 2]]])


def _are_tried(snapshot: Snapshot) -> Array:
    return snapshot.constraints.eligible.links & ~has_blank_node(snapshot, snapshot.links)


def hide(
    raw: RawGraph,
    whole: Snapshot,
    predicates: Iterable[TermLike] | None,
    share: float,
    all_values: bool,
    restatements: bool,
    seed: int,
) -> tuple[RawGraph, Array]:
    """The graph without some of the links that a run could predict, and those as its rows.

    all_values: a subject loses all its values of a predicate, or none.
    restatements: those of a hidden link go with it.
    """
    everything = range(len(whole.predicates))
    scope = (
        searched_predicates(whole, everything)
        if predicates is None
        else map(whole.names.predicate, predicates)
    )
    links = whole.links[np.isin(whole.links[:, 1], list(scope)) & _are_tried(whole)]
    unit = np.unique(links[:, :2], axis=0, return_inverse=True)[1] if all_values else np.arange(len(links))
    units = unit.max(initial=-1) + 1
    chosen = random_stream(seed, "trial").permutation(units)[: round(share * units)]
    if not len(chosen):
        raise TooLittleDataError(
            f"A share of {share:g} of the {len(links):,} link(s) to try is nothing to hide."
        )
    gone = links[np.isin(unit, chosen)]
    if restatements:
        gone = np.concatenate([gone, whole.links[whole.restatements.of(gone)[1]]])
    rest = raw.rows[~rows_among(raw.rows, _raw_rows(raw, whole, gone))]
    return replace(raw, rows=rest), _raw_rows(raw, whole, links[rows_among(links, gone)])


def _row(
    predicate: NamedNode | None,
    least: float,
    below: float | None,
    hidden: int,
    confidence: Array,
    right: Array,
) -> TrialRow:
    inside = (confidence >= least) & (confidence < (below or np.inf))
    count, hits = int(inside.sum()), int(right[inside].sum())
    if not count:
        return TrialRow(predicate, least, below, hidden, 0, None, None, None, None, 0.0)
    low, high = scipy.special.betaincinv(hits + 0.5, count - hits + 0.5, [0.025, 0.975]).tolist()  # Jeffreys
    observed, stated = hits / count, float(confidence[inside].mean())
    figures = stated, observed, min(low, observed), max(high, observed), hits / max(hidden, 1)
    return TrialRow(predicate, least, below, hidden, count, *figures)


def judge(model: Trained, rest: RawGraph, hidden: Array, is_named: bool, workers: Workers) -> Trial:
    """Search as `materialize` does. is_named: the user chose the model's predicates."""
    snapshot, predicted = model.snapshot, model.predictor.predicates
    scope = predicted if is_named else searched_predicates(snapshot, predicted)
    found = search.Found.ranked(search.above(model.predictor, scope, REPORTED_CONFIDENCES[0], workers))
    triples, confidence = found.where(~has_blank_node(snapshot, found.triples))
    rows = _raw_rows(rest, snapshot, triples)
    right, by_predicate = rows_among(rows, hidden), []
    for number in union(hidden[:, 1], rows[:, 1]):
        own, count = rows[:, 1] == number, int(np.count_nonzero(hidden[:, 1] == number))
        predicate = NamedNode(rest.keys[number])
        by_predicate.append(
            _row(predicate, REPORTED_CONFIDENCES[0], None, count, confidence[own], right[own])
        )
    links = snapshot.links[_are_tried(snapshot), 1]
    stated = np.bincount(links, minlength=len(snapshot.predicates))[scope]
    edges = [(least, below if below < 1 else None) for least, below in itertools.pairwise(_BIN_EDGES)]
    return Trial(
        len(hidden),
        float(len(hidden) / (len(hidden) + stated.sum())),
        int(snapshot.restatements.are_restated(triples[right]).sum()),
        float(stated @ model.predictor.calibration.missing_share[scope] / max(int(stated.sum()), 1)),
        [_row(None, least, None, len(hidden), confidence, right) for least in REPORTED_CONFIDENCES],
        [_row(None, least, below, len(hidden), confidence, right) for least, below in edges],
        sorted(by_predicate, key=lambda row: (-row.predictions, -row.hidden, str(row.predicate))),
        model.names,
    )
