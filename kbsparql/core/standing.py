"""A candidate's score by the vote, and where that puts it in its query's shortlist."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core import linear
from kbsparql.core.arrays import Array, Lists
from kbsparql.core.ballot import AT
from kbsparql.core.jit import kernel, part

SIDE = np.dtype(
    [
        (name, np.float64)
        for name in (
            "score",
            "odds",
            "rank",
            "listed",
            "paths",
            "strongest",
            "rule",
            "linked",
            "known",
            "expected",
            "degree",
        )
    ]
)
"""What one direction says about a pair: the vote's score; its log-odds and rank in the shortlist,
and whether it is on it; the path score; the score of the strongest path, and its place among the paths
or -1; whether another link runs from the source to the answer; the source's stated answers; and for
the answer, the log of its expected edges and its degree."""


class Weights(NamedTuple):
    """One relation's vote: float64 weights of the features, and the arguments of `linear.hinges`."""

    own: Array
    bounds: Array
    directions: Array
    offsets: Array
    of_terms: Array


class Field(NamedTuple):
    """A shortlist with its scores. total: Σ exp(score - highest)."""

    entities: Array
    scores: Array
    highest: float
    total: float


@part
def score(weights: Weights, features: Array, terms: Array) -> float:
    """terms: room for the hinges."""
    crossed = linear.hinges(
        features, weights.bounds, weights.directions, weights.offsets, weights.of_terms, terms
    )
    return linear.weigh(features, weights.own) + crossed


@kernel
def scores(weights: Weights, features: Array) -> Array:
    out, terms = np.empty(len(features)), np.empty(len(weights.offsets), np.float32)
    for row in range(len(features)):
        out[row] = score(weights, features[row], terms)
    return out


@part
def mass(scores: Array) -> tuple[float, float]:
    """The `highest` and `total` of a Field."""
    highest, total = -1e30, 0.0
    for i in range(len(scores)):
        highest = max(highest, scores[i])
    for i in range(len(scores)):
        total += np.exp(scores[i] - highest)
    return highest, total


@part
def lists(field: Field, entity: int) -> bool:
    found = False
    for i in range(len(field.entities)):  # without a way out, so that it is vectorised
        found |= field.entities[i] == entity
    return found


@part
def fill(side: Any, own: float, features: Array, rule: float, known: int, expected: float) -> None:
    """The fields of a SIDE record that do not depend on the other candidates. own: its score."""
    side.score, side.known, side.expected = own, known, expected
    side.paths, side.strongest, side.rule = features[AT.path_score], features[AT.strongest_path], rule
    side.linked, side.degree = features[AT.linked_this_way] > 0, features[AT.degree]


@part
def place(side: Any, field: Field, is_listed: bool) -> None:
    """The others: the log-odds under the softmax, and the rank with ties averaged."""
    own, ahead = side.score, 0
    for i in range(len(field.scores)):
        ahead += int(field.scores[i] > own) + int(field.scores[i] >= own)
    rest = field.total - np.exp(own - field.highest) if is_listed else field.total
    side.odds = min(own - field.highest - np.log(rest + 1e-9), 20.0)
    side.rank, side.listed = 1 + (ahead - is_listed) / 2, is_listed


@kernel
def sides(
    rows: Lists, listed: Array, scores: Array, features: Array, rule: Array, known: Array, expected: Array
) -> Array:
    """A SIDE record for each row of a ballot. A query's listed rows come before its others."""
    out = np.empty(len(scores), SIDE)
    for query in range(len(known)):
        first = end = rows.offsets[query]
        while end < rows.offsets[query + 1] and listed[end]:
            end += 1
        highest, total = mass(scores[first:end])
        field = Field(rows.entities[first:end], scores[first:end], highest, total)
        for row in range(first, rows.offsets[query + 1]):
            fill(out[row], scores[row], features[row], rule[row], known[query], expected[row])
            place(out[row], field, row < end or lists(field, rows.entities[row]))
    return out
