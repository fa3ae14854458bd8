"""From both directions' SIDE records to a probability. The formulas also take whole arrays."""

from typing import Any, NamedTuple

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.core.jit import kernel, part
from kbsparql.core.solver import MARGIN

_CONTEXT, _EVIDENCE = 5, 10
FIRST_EVIDENCE = 1 + 2 * _CONTEXT
INPUTS = FIRST_EVIDENCE + 2 * _EVIDENCE + 1

_HEADROOM = 200.0
_SHARPNESS = 2.5
_KNEE = np.log(0.2)


class Scale(NamedTuple):
    """One predicate's part of a `Calibration`. The pairs are for the lead direction and the other."""

    weights: Array
    trust: float
    if_restated: float
    reserve: float
    single_valued: tuple[bool, bool]
    further: tuple[float, float]


@part
def _expit(x: Any) -> Any:
    return 1 / (1 + np.exp(-np.maximum(x, -700.0)))


@part
def ceiling(source_expectation: Any, odds: Any = np.inf) -> Any:
    """No confidence is higher than this, so a search may skip what falls short without loss.

    It needs only the lead direction: the source's log expected answers, and the answer's log-odds.
    """
    return _HEADROOM * np.exp(source_expectation) * _expit(odds)


@part
def ceiling_from(leads: bool, source_expectation: Any, side: Any) -> Any:
    """The `ceiling` as far as one direction's SIDE records tell it."""
    return ceiling(source_expectation, side["odds"]) if leads else ceiling(side["expected"], np.inf)


@part
def exclusive_ceiling(odds: Any) -> Any:
    """For answers of which only one can be true. The margin had inflated the leader."""
    return _expit(odds - MARGIN / 2 * _expit(odds))


@part
def log_chance(z: Any) -> Any:
    """The log of a smooth min(1, exp(z)).

    Stated links thin out in proportion to the chance, and a sigmoid would bend long before it is sure.
    """
    return np.minimum(z, 0.0) - np.log1p(np.exp(-_SHARPNESS * np.abs(z))) / _SHARPNESS


def log_chance_slope(z: Array) -> Array:
    return _expit(-_SHARPNESS * z)


@part
def tempered(z: Any, trust: float) -> Any:
    """High scores are partly luck, so only a share `trust` of what is above the knee counts."""
    return z - (1 - trust) * np.maximum(z - _KNEE, 0.0)


@part
def _put(side: Any, context: Array, evidence: Array) -> None:
    context[0], context[1], context[2] = side.degree / 2, 2.0 * (side.known == 0), side.known == 1
    context[3], context[4] = np.log1p(side.known), side.linked
    likely = _expit(side.odds)
    evidence[0], evidence[1] = max(np.log(likely), -12.0) / 2, likely
    evidence[2] = min(max(side.odds, 0.0), 10.0) / 4
    evidence[3], evidence[4] = 1 / side.rank, -np.log(side.rank) / 2
    evidence[5], evidence[6] = np.arcsinh(side.paths), min(max(side.paths, -5.0), 30.0) / 8
    evidence[7] = np.arcsinh(side.strongest)
    evidence[8], evidence[9] = min(max(side.expected, -8.0), 8.0) / 2, min(max(side.expected, -8.0), 0.0) / 2


@part
def _fill(lead: Any, other: Any, out: Array) -> None:
    _put(lead, out[1:], out[FIRST_EVIDENCE:])
    _put(other, out[1 + _CONTEXT :], out[FIRST_EVIDENCE + _EVIDENCE :])
    out[0], out[INPUTS - 1] = 1, out[FIRST_EVIDENCE + 1] * out[FIRST_EVIDENCE + _EVIDENCE + 1]


@kernel
def inputs(lead: Array, other: Array) -> Array:
    """Per pair: a constant, the context, and from FIRST_EVIDENCE on what may only raise the confidence."""
    out = np.empty((len(lead), INPUTS))
    for i in range(len(lead)):
        _fill(lead[i], other[i], out[i])
    return out


@part
def calibrated(scale: Scale, lead: Any, other: Any, is_restated: bool, room: Array) -> float:
    """room: for the inputs."""
    _fill(lead, other, room)
    alone = bare = 0.0
    for k in range(INPUTS):
        alone, bare = alone + room[k] * scale.weights[0, k], bare + room[k] * scale.weights[1, k]
    chance = np.exp(log_chance(tempered(alone if is_restated else max(alone, bare), scale.trust)))
    chance = max(chance, scale.if_restated * is_restated)
    chance = min(chance - scale.reserve * chance**8, ceiling(other.expected, lead.odds))
    if scale.single_valued[0]:
        chance = min(chance, exclusive_ceiling(lead.odds))
    if scale.single_valued[1]:
        chance = min(chance, exclusive_ceiling(other.odds))
    return chance * (scale.further[0] if lead.known else 1.0) * (scale.further[1] if other.known else 1.0)


@kernel
def unrestated(scale: Scale, lead: Array, other: Array) -> Array:
    """`calibrated`, for pairs that the graph does not restate."""
    out, room = np.empty(len(lead)), np.empty(INPUTS)
    for i in range(len(lead)):
        out[i] = calibrated(scale, lead[i], other[i], False, room)
    return out
