"""Combining an extractor's confidence in a triple with the graph's evidence, by Bayes' rule.

The evidence is a likelihood ratio: how much more often true links get this triple's confidence than
an extractor's errors do. The former are the held-out links. The latter are taken to be stated
links with one end swapped for another entity that stands in that place.
"""

from typing import NamedTuple

import numpy as np
from pyoxigraph import NamedNode
from scipy import optimize, special

from kbsparql.core.arrays import Array, ids
from kbsparql.model.search import Found
from kbsparql.model.trained import Trained
from kbsparql.parallel import Workers, random_stream
from kbsparql.terms import Entity

_ERRORS = 300
_LOWEST = 1e-7
_USUAL_SLOPE = 0.5
_RIDGE = 4.0
_SUREST = 0.999  # an extractor's 1 or 0 is a rounded figure, which the graph may still move


class Fused(NamedTuple):
    """`confidence` is the graph's alone, as everywhere."""

    subject: Entity
    predicate: NamedNode
    object: Entity
    confidence: float
    extractor_confidence: float
    combined_confidence: float


def _errors(model: Trained, predicate: int) -> tuple[Array, Array]:
    graph, random = model.snapshot.graph, random_stream(model.options.seed, "errors", predicate)
    stated = graph.edges(2 * predicate)
    if not len(stated[0]):
        return stated
    subjects, objects = (random.choice(ends, 4 * _ERRORS) for ends in stated)
    wrong = np.flatnonzero(~graph.states(2 * predicate, subjects, objects))[:_ERRORS]
    return ids(subjects[wrong]), ids(objects[wrong])


def _score(confidence: Array) -> Array:
    return np.log(np.maximum(confidence, _LOWEST, dtype=np.float64))


def log_ratio(true: Array, false: Array, asked: Array) -> Array:
    """A straight line in the log of the confidence, by logistic regression on both kinds of examples."""
    if not len(true) or not len(false):
        return np.zeros(len(asked))
    centre = (_score(true).mean() + _score(false).mean()) / 2
    x, is_true = _score(np.append(true, false)) - centre, np.arange(len(true) + len(false)) < len(true)

    def loss(line: Array) -> float:
        z = line[0] + line[1] * x + np.log(len(true) / len(false))
        penalty = _RIDGE * (line[0] ** 2 / 16 + (line[1] - _USUAL_SLOPE) ** 2) / 2
        return float(penalty - special.log_expit(np.where(is_true, z, -z)).sum())

    height, slope = optimize.minimize(loss, [0.0, _USUAL_SLOPE], bounds=[(None, None), (0, None)]).x
    return height + slope * (_score(asked) - centre)


def fuse(model: Trained, found: Found, extracted: Array, workers: Workers) -> Array:
    """A triple's result does not depend on the others. What the graph rules out stays at 0."""
    log_odds = special.logit(np.clip(extracted, 1 - _SUREST, _SUREST))

    def weigh(predicate: int) -> None:
        true = model.held_out["confidence"][model.held_out["predicate"] == predicate]
        false = model.predictor.confidence(2 * predicate, *_errors(model, predicate))
        own = found.triples[:, 1] == predicate
        log_odds[own] += log_ratio(true, false[false > 0], found.confidence[own])

    workers.map(weigh, np.unique(found.triples[:, 1]).tolist(), "Weighing the evidence")
    return np.where(found.confidence > 0, special.expit(log_odds), 0.0)
