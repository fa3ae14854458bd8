"""Combining an extractor's confidence in a triple with the graph's evidence, by Bayes' rule.

The evidence is a likelihood ratio: how much more often true links get this triple's confidence than
an extractor's errors do. The former are the held-out links. The latter are taken to be stated
links with the object of another link of the same predicate.
"""

import numpy as np
import scipy

from kbsparql.core.arrays import Array, rows_among
from kbsparql.model.trained import Trained
from kbsparql.parallel import Workers, random_stream

_ERRORS = 2000
_LOWEST = 1e-7
_USUAL_SLOPE = 0.5
_RIDGE = 4.0
_SUREST = 0.999  # an extractor's 1 or 0 is a rounded figure, which the graph may still move


def _errors(model: Trained) -> Array:
    graph, random = model.snapshot.graph, random_stream(model.options.seed, "errors")
    links = graph.links[np.isin(graph.links[:, 1], model.predictor.predicates)]
    rows = links[random.integers(len(links), size=_ERRORS * bool(len(links)))]
    first, last = (np.searchsorted(links[:, 1], rows[:, 1] + step) for step in (0, 1))
    rows[:, 2] = links[random.integers(first, last), 2]
    return rows[~rows_among(rows, links)]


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
        return float(penalty - scipy.special.log_expit(np.where(is_true, z, -z)).sum())

    height, slope = scipy.optimize.minimize(loss, [0.0, _USUAL_SLOPE], bounds=[(None, None), (0, None)]).x
    return height + slope * (_score(asked) - centre)


def fuse(model: Trained, confidence: Array, extracted: Array, workers: Workers) -> Array:
    """A triple's result does not depend on the others. What the graph rules out stays at 0."""
    false = model.predictor.score(_errors(model), workers)
    evidence = log_ratio(
        model.held_out["confidence"][~model.held_out["is_bare"]], false[false > 0], confidence
    )
    # The swapped links include missing ones. Only this share of them are errors.
    evidence -= np.log1p(-np.minimum(confidence, _SUREST))
    prior = scipy.special.logit(np.clip(extracted, 1 - _SUREST, _SUREST))
    return np.where(confidence > 0, scipy.special.expit(prior + evidence), 0.0)
