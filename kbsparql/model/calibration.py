"""From both directions' votes to the probability that an unstated triple is true."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from kbsparql.core.arrays import Array
from kbsparql.core.solver import MARGIN
from kbsparql.graph.links import LinkGraph
from kbsparql.model.missing_share import missing_odds
from kbsparql.model.ranker import SIDE
from kbsparql.model.sample import Sample
from kbsparql.parallel import checkpoint

_HEADROOM = 200.0
_SINGLE_VALUED = 0.95
_SHARED_RIDGE = 0.5
_OWN_RIDGE = 4.0
_FIRST_FIT_RIDGE = 100.0
_START = -6.0
_EVIDENCE_START = -0.5
_LEAD_START = 1.5
_ITERATIONS = 200


def lead_relations(graph: LinkGraph) -> tuple[Array, Array]:
    """Per predicate: the direction with fewer answers per source, and whether it has one each."""
    lead = np.zeros(graph.predicate_count, np.int32)
    single = np.zeros(graph.predicate_count, bool)
    for predicate in range(graph.predicate_count):
        counts = [np.unique(side, return_counts=True)[1] for side in graph.edges(2 * predicate)]
        way = int(len(counts[1]) > len(counts[0]))
        lead[predicate] = 2 * predicate + way
        single[predicate] = np.count_nonzero(counts[way] == 1) >= _SINGLE_VALUED * len(counts[way])
    return lead, single


def ceiling(source_expectation: Array, odds: Array | float = np.inf) -> Array:
    """No confidence is higher than this, so a search may skip what falls short without loss.

    It needs only the lead direction: the source's log expected answers, and the answer's log-odds.
    """
    return _HEADROOM * np.exp(source_expectation) * special.expit(odds)


def _evidence(side: Array) -> list[Array]:
    odds = side["odds"]
    return [
        np.maximum(special.log_expit(odds), -12) / 2,
        special.expit(odds),
        np.clip(odds, 0, 10) / 4,
        1 / side["rank"],
        -np.log(side["rank"]) / 2,
        np.arcsinh(side["paths"]),
        np.clip(side["paths"], -5, 30) / 8,
        np.clip(side["expected"], -8, 8) / 2,
        np.clip(side["expected"], -8, 0) / 2,
    ]


def _context(side: Array) -> list[Array]:
    known = side["known"]
    return [side["degree"] / 2, 2.0 * (known == 0), 1.0 * (known == 1), np.log1p(known)]


def _inputs(lead: Array, other: Array) -> Array:
    """A constant, the context, and from _FIRST_EVIDENCE on what may only raise the confidence."""
    agreement = special.expit(lead["odds"]) * special.expit(other["odds"])
    return np.column_stack(
        [
            np.ones(len(lead)),
            *_context(lead),
            *_context(other),
            *_evidence(lead),
            *_evidence(other),
            agreement,
        ]
    )


_NO_SIDES = np.zeros(0, SIDE)
_FIRST_EVIDENCE = 1 + 2 * len(_context(_NO_SIDES))
INPUTS = _inputs(_NO_SIDES, _NO_SIDES).shape[1]


@dataclass(frozen=True)
class Calibration:
    """All arrays have a row per predicate."""

    lead: Array
    single_valued: Array
    weights: Array
    missing_share: Array

    def confidence(self, predicate: int, lead: Array, other: Array) -> Array:
        """From the SIDE records of the predicate's lead direction and of the other."""
        chance = special.expit((_inputs(lead, other) * self.weights[predicate]).sum(axis=1))
        chance = np.minimum(chance, ceiling(other["expected"], lead["odds"]))
        if self.single_valued[predicate]:
            # The answers of one source exclude each other. The margin had inflated the leader.
            chance = np.minimum(chance, special.expit(lead["odds"] - MARGIN * special.expit(lead["odds"])))
        return chance


def _fit(inputs: list[Array], samples: list[Sample], most_odds: Array | None) -> Array:
    """Shared plus own weights w per predicate, by penalised maximum likelihood.

    The odds that a candidate is a held-out edge are most_odds · sigmoid(w·x), or else exp(w·x).
    """
    width = inputs[0].shape[1]
    centre = np.concatenate([x[s.is_held_out] for x, s in zip(inputs, samples, strict=True)]).mean(axis=0)
    centre[0] = 0
    centred = [x - centre for x in inputs]
    # Parameters are scaled to about equal curvature, which L-BFGS needs to converge soon.
    counts = np.array([sample.is_held_out.sum() for sample in samples])
    scale = 1 / np.sqrt(np.concatenate([[counts.sum()], counts]) / 8 + _OWN_RIDGE)[:, None]
    ridge = np.full((len(samples) + 1, width), _OWN_RIDGE)
    if most_odds is None:  # a flexible fit would find bins that are sure only by chance
        ridge[1:, 1:] = _FIRST_FIT_RIDGE
    ridge[0] = _SHARED_RIDGE
    ridge[:, 0] /= 4
    ridge[0, 0] = 0.01

    is_evidence = np.arange(width) >= _FIRST_EVIDENCE
    # With little to learn from, confidence follows the lead direction's softmax.
    expected = np.where(is_evidence, _EVIDENCE_START, 0.0)
    expected[_FIRST_EVIDENCE] = _LEAD_START

    def weights_of(parameters: Array) -> tuple[Array, Array]:
        """Each predicate's weights, and their derivatives."""
        free = expected + parameters[0] + parameters[1:]
        return np.where(is_evidence, np.logaddexp(0, 2 * free) / 2, free), np.where(
            is_evidence, special.expit(2 * free), 1.0
        )

    def objective(flat: Array) -> tuple[float, Array]:
        checkpoint()
        parameters = flat.reshape(ridge.shape) * scale
        weights, derivatives = weights_of(parameters)
        gradient = ridge * parameters
        loss = float((gradient * parameters).sum() / 2)
        for i, (x, sample) in enumerate(zip(centred, samples, strict=True)):
            log_odds = z = x @ weights[i]
            if most_odds is not None:
                log_odds = np.log(most_odds[i]) + special.log_expit(z)
            loss -= sample.weight @ special.log_expit(np.where(sample.is_held_out, log_odds, -log_odds))
            slope = sample.weight * (special.expit(log_odds) - sample.is_held_out)
            pull = (slope if most_odds is None else slope * special.expit(-z)) @ x * derivatives[i]
            gradient[0] += pull
            gradient[i + 1] += pull
        return loss, (gradient * scale).ravel()

    best = optimize.minimize(
        objective, np.zeros(ridge.size), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}
    )
    weights, _ = weights_of(best.x.reshape(ridge.shape) * scale)
    weights[:, 0] -= weights @ centre
    return weights


def fit(
    lead: Array, single_valued: Array, samples: dict[int, Sample], given_share: float | None
) -> Calibration:
    """Calibrate the predicates that have samples. `given_share` replaces the estimated missing share."""
    predicates, parts = list(samples), list(samples.values())
    inputs = [_inputs(part.lead, part.other) for part in parts]
    weights = np.zeros((len(lead), inputs[0].shape[1]))
    weights[:, 0] = _START
    odds = np.zeros(len(lead))
    if any(part.is_held_out.any() for part in parts):
        if given_share is None:
            scores = [x @ w for x, w in zip(inputs, _fit(inputs, parts, None), strict=True)]
            odds[predicates] = missing_odds(scores, parts)
        else:
            odds[predicates] = given_share / (1 - given_share)
        weights[predicates] = _fit(
            inputs, parts, np.array([part.held_out_share for part in parts]) / odds[predicates]
        )
    return Calibration(lead, single_valued, weights, odds / (1 + odds))
