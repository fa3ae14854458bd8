"""From a link's signs to the log-odds that it is wrong, by a small network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from kbsparql.core import standing
from kbsparql.core.arrays import Array
from kbsparql.parallel import checkpoint

_TERMS = 16
_ITERATIONS = 80


class Manner(NamedTuple):
    """Of fitting. A true link has the weight 1."""

    penalty: float
    weight_of_a_mistake: float


@dataclass(frozen=True)
class Suspicion:
    """x · own + weights · max(0, x @ directions + offsets). `own` is float64, the others float32."""

    own: Array
    directions: Array
    offsets: Array
    weights: Array
    constant: float

    def of(self, signs: Array) -> Array:
        """A link gets the same bits whatever the batch."""
        unbounded = np.full((2, len(self.own)), [[-1e30], [1e30]], np.float32)
        by = standing.Weights(self.own, unbounded, self.directions, self.offsets, self.weights)
        return standing.scores(by, signs) + self.constant


def loss(parameters: Array, inputs: Array, is_wrong: Array, manner: Manner) -> tuple[float, Array]:
    """The penalised logistic loss and its gradient. parameters: for each input its own weight and its
    directions, and then the weights of the terms."""
    checkpoint()
    first, weights = _layers(parameters)
    terms = inputs @ first
    np.maximum(terms[:, 1:], 0, out=terms[:, 1:])
    scores = terms[:, 0] + terms[:, 1:] @ weights
    weight = 1 - (1 - manner.weight_of_a_mistake) * is_wrong
    slopes = weight * (scipy.special.expit(scores) - is_wrong)
    at_terms = np.column_stack([slopes, (terms[:, 1:] > 0) * weights * slopes[:, None]])
    total = (weight * (np.logaddexp(0, scores) - is_wrong * scores)).sum(dtype=np.float64)
    gradient = np.append(inputs.T @ at_terms, slopes @ terms[:, 1:])
    return total + manner.penalty / 2 * parameters @ parameters, gradient + manner.penalty * parameters


def _layers(parameters: Array) -> tuple[Array, Array]:
    single = parameters.astype(np.float32)
    return single[:-_TERMS].reshape(-1, 1 + _TERMS), single[-_TERMS:]


def fit(signs: Array, is_wrong: Array, manner: Manner, random: np.random.Generator) -> Suspicion:
    seen = signs if len(signs) else np.zeros((1, signs.shape[1]), np.float32)
    mean, spread = seen.mean(axis=0), seen.std(axis=0) + np.float32(0.1)
    inputs = np.column_stack([(signs - mean) / spread, np.ones(len(signs), np.float32)])
    start = 0.1 * random.standard_normal(inputs.shape[1] * (1 + _TERMS) + _TERMS)
    given = inputs, is_wrong.astype(np.float32), manner
    found = scipy.optimize.minimize(
        loss, start, given, "L-BFGS-B", jac=True, options={"maxiter": _ITERATIONS}
    )
    first, weights = _layers(found.x)
    slopes = first[:-1] / spread[:, None]
    offsets = first[-1] - mean @ slopes
    own, directions = slopes[:, 0].astype(np.float64), np.ascontiguousarray(slopes[:, 1:])
    return Suspicion(own, directions, offsets[1:], weights, float(offsets[0]))


def mean_of(several: Sequence[Suspicion]) -> Suspicion:
    return Suspicion(
        np.mean([it.own for it in several], axis=0),
        np.hstack([it.directions for it in several]),
        np.concatenate([it.offsets for it in several]),
        np.concatenate([it.weights for it in several]) / np.float32(len(several)),
        float(np.mean([it.constant for it in several])),
    )
