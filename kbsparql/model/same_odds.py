"""The probability that two entities are the same, learned from the pairs that are known to be.

A pair without an owl:sameAs link is no counter-example, since the graph states only some share of its
duplicates. That share is fitted along with a logistic model of the pairs.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse

from kbsparql.core.arrays import Array

UNKNOWN, STATED, ACCEPTED, DENIED = range(4)
"""What is known of a pair. An accepted one was unknown until it was reviewed."""

LEAST_SAME, LEAST_DENIED = 20, 10
_EXPECTED = (-9.0, 14.0)  # the weights of the first two features, until the data says otherwise
_RESCALING = np.array([(0.0, 1.0), (4.0, 1.0)])  # the prior shift and slope of held-out scores, and spread
_CHANCES = np.array([(1, 0, -1), (0, 0, 1), (0, 1, -1), (1, -1, 0)], np.float64)
_FOLDS = 4
_MOST_STEPS = 150
_SMALLEST = 1e-12


class SameOdds(NamedTuple):
    """stated_share: of the duplicates, those that the graph states. It errs on the high side."""

    weights: Array
    stated_share: float

    def confidence(self, features: sparse.csr_array) -> Array:
        """For pairs that are not known to be the same."""
        return scipy.special.expit(features @ self.weights + np.log1p(-self.stated_share))


def is_enough(status: Array) -> bool:
    """Accepted pairs alone show nothing of what a wrong pair looks like."""
    _, stated, accepted, denied = np.bincount(status, minlength=4)
    return bool(stated >= LEAST_SAME or (stated + accepted >= LEAST_SAME and denied >= LEAST_DENIED))


def fit(features: sparse.csr_array, spread: Array, status: Array, stands_for: Array) -> SameOdds:
    """features: a row for each pair, starting with 1 and its similarity. spread: of each weight's prior.

    stands_for: how many pairs each row is a sample of.
    """
    expected = np.zeros(len(spread))
    expected[: len(_EXPECTED)] = _EXPECTED
    # On its own pairs a model knows the stated duplicates by heart, and misjudges the share.
    fold, scores, weights = np.zeros(len(status), int), np.zeros(len(status)), np.zeros(len(spread))
    fold[np.argsort(status, kind="stable")] = np.arange(len(status)) % _FOLDS
    for held_out in (fold == it for it in range(_FOLDS)):
        own, _ = _likeliest(features[~held_out], expected, spread, status[~held_out], stands_for[~held_out])
        scores[held_out] = features[held_out] @ own
        weights += own / _FOLDS
    line = np.column_stack([np.ones(len(scores)), scores])
    (shift, slope), share = _likeliest(line, _RESCALING[0], _RESCALING[1], status, stands_for)
    weights *= slope
    weights[0] += shift
    # Too low a share would take look-alikes for duplicates that nobody has stated. So add a standard error.
    known = np.count_nonzero((status == STATED) | (status == ACCEPTED))
    return SameOdds(weights, float(min(share * (1 + np.sqrt((1 - share) / known)), 1 - _SMALLEST)))


def _likeliest(
    features: Any, expected: Array, spread: Array, status: Array, stands_for: Array
) -> tuple[Array, float]:
    """The weights and the stated share."""
    # The chance of a pair's status is base + (sign + turn * share) * same.
    base, sign, turn = _CHANCES[status].T.copy()
    transposed = features.T

    def loss(values: Array) -> tuple[float, Array]:
        steps, share = values[:-1], scipy.special.expit(values[-1])
        same, factor = scipy.special.expit(features @ (expected + spread * steps)), sign + turn * share
        chance = base + factor * same + _SMALLEST
        pull = stands_for * same / chance
        # Two imagined duplicates, one stated and one not, keep the share off 0 and 1.
        total = stands_for @ np.log(chance) + np.log(share * (1 - share) + _SMALLEST) - steps @ steps / 2
        at_steps = spread * (transposed @ (pull * factor * (1 - same))) - steps
        return -total, -np.append(at_steps, pull @ turn * share * (1 - share) + 1 - 2 * share)

    best = scipy.optimize.minimize(
        loss, np.zeros(len(spread) + 1), jac=True, method="L-BFGS-B", options={"maxiter": _MOST_STEPS}
    ).x
    return expected + spread * best[:-1], scipy.special.expit(best[-1])
