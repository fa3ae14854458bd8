"""Telling held-out links from unstated pairs: the regression behind the confidence."""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy
from scipy import sparse

from kbsparql.core.arrays import Array, ids, offsets_of
from kbsparql.core.chance import FIRST_EVIDENCE, INPUTS, inputs, log_chance, log_chance_slope
from kbsparql.model.sample import Sample
from kbsparql.parallel import checkpoint

_SHARED_RIDGE = 0.5
_EVIDENCE_START = -0.5
_LEAD_START = 1.5
_ITERATIONS = 200
_SETTLED = 1e-6
_MOST_LEVERAGE = 0.8

_IS_EVIDENCE = np.arange(INPUTS) >= FIRST_EVIDENCE
# With little to learn from, confidence follows the lead direction's softmax.
_START = np.where(_IS_EVIDENCE, _EVIDENCE_START, 0.0)
_START[FIRST_EVIDENCE] = _LEAD_START


def loss(log_odds: Array, is_held_out: Array, weight: Array) -> float:
    """The negative log-likelihood, given each row's log-odds of being a held-out link."""
    return float(-weight @ scipy.special.log_expit(np.where(is_held_out, log_odds, -log_odds)))


def _weights_of(parameters: Array) -> tuple[Array, Array]:
    """Each predicate's weights, from a shared row and one of its own, and their derivatives."""
    free = _START + parameters[0] + parameters[1:]
    positive = np.logaddexp(0, 2 * free) / 2
    return np.where(_IS_EVIDENCE, positive, free), np.where(_IS_EVIDENCE, scipy.special.expit(2 * free), 1.0)


class Contrast:
    """Weights w per predicate, by penalised maximum likelihood. There is a sample for each predicate."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        rows = [inputs(sample.lead, sample.other) for sample in samples]
        self._centre = np.concatenate([x[s.is_held_out] for x, s in zip(rows, samples, strict=True)]).mean(0)
        self._centre[0] = 0
        self._rows = [x - self._centre for x in rows]

    def fit(self, own_ridge: float, most_odds: Array | None = None) -> tuple[Array, list[Array]]:
        """The weights, and each row's z = w·x as it would be if the fit had not seen its group.

        The odds that a row is a held-out link are its predicate's most_odds times the chance of z.
        Without those, they are exp(z).
        """
        samples = self._samples
        ridge = np.full((len(samples) + 1, INPUTS), own_ridge)
        ridge[0] = _SHARED_RIDGE
        ridge[0, 0], ridge[1:, 0] = 0.01, 1.0
        # Parameters are scaled to about equal curvature, which L-BFGS needs to converge soon.
        counts = np.array([sample.is_held_out.sum() for sample in samples])
        scale = 1 / np.sqrt(np.concatenate([[counts.sum()], counts])[:, None] / 8 + ridge + 3)

        sizes = [len(x) for x in self._rows]
        owned = [slice(*ends) for ends in itertools.pairwise(offsets_of(ids(sizes)))]
        is_held_out, weight = (
            np.concatenate([s.is_held_out for s in samples]),
            np.concatenate([s.weight for s in samples]),
        )
        offset = 0.0 if most_odds is None else np.repeat(np.log(most_odds), sizes)

        def at(weights: Array) -> tuple[Array, Array, Array, Array]:
            """Each row's z and log-odds, and the slope and expected curvature of its loss by z."""
            z = np.concatenate([x @ w for x, w in zip(self._rows, weights, strict=True)])
            log_odds, steepness = (z, 1.0) if most_odds is None else (log_chance(z), log_chance_slope(z))
            chance, scaled = scipy.special.expit(offset + log_odds), weight * steepness
            return (
                z,
                offset + log_odds,
                scaled * (chance - is_held_out),
                scaled * steepness * chance * (1 - chance),
            )

        def objective(flat: Array) -> tuple[float, Array]:
            checkpoint()
            parameters = flat.reshape(ridge.shape) * scale
            weights, derivatives = _weights_of(parameters)
            _, log_odds, slope, _ = at(weights)
            pulls = np.array([slope[own] @ x for own, x in zip(owned, self._rows, strict=True)]) * derivatives
            gradient = ridge * parameters + np.vstack([pulls.sum(axis=0), pulls])
            penalty = float((ridge * parameters**2).sum() / 2)
            return penalty + loss(log_odds, is_held_out, weight), (gradient * scale).ravel()

        best = scipy.optimize.minimize(
            objective,
            np.zeros(ridge.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _ITERATIONS, "ftol": _SETTLED},
        )
        weights, derivatives = _weights_of(best.x.reshape(ridge.shape) * scale)
        z, _, slope, curvature = at(weights)
        rows = [x * derivative for x, derivative in zip(self._rows, derivatives, strict=True)]
        covariances = _covariances(rows, [curvature[own] for own in owned], ridge)
        for x, covariance, own, sample in zip(rows, covariances, owned, samples, strict=True):
            # The missing share needs fair counts. A confidence is also asked of the very pairs drawn.
            unseen = 1.0 if most_odds is None else 1 - sample.group_chance
            z[own] += _step_back(x, covariance, sample.group, slope[own] * unseen, curvature[own] * unseen)
        weights[:, 0] -= weights @ self._centre
        return weights, [z[own] for own in owned]


def _covariances(rows: Sequence[Array], curvatures: Sequence[Array], ridge: Array) -> Array:
    """Of each predicate's weights. The shared ones are eliminated block by block."""
    information = np.array([x.T @ (x * c[:, None]) for x, c in zip(rows, curvatures, strict=True)])
    own = np.linalg.inv(information + np.diag(ridge[1]))
    passed_on = np.eye(INPUTS) - own @ information
    shared = np.linalg.inv(np.diag(ridge[0]) + (information @ passed_on).sum(axis=0))
    return own + passed_on @ shared @ passed_on.transpose(0, 2, 1)


def _step_back(rows: Array, covariance: Array, group: Array, slope: Array, curvature: Array) -> Array:
    """How each row's score changes in one Newton step that takes its group out of the fit."""
    turned, places = rows @ covariance, np.arange(len(rows))
    pull = sparse.csr_array((slope, (group, places)), shape=(len(rows), len(rows))) @ rows
    leverage = np.bincount(group, curvature * (turned * rows).sum(axis=1), len(rows))
    return (turned * pull[group]).sum(axis=1) / (1 - np.minimum(leverage, _MOST_LEVERAGE))[group]
