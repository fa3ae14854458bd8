"""From both directions' votes to the probability that an unstated triple is true."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from kbsparql.core.arrays import Array
from kbsparql.core.solver import MARGIN
from kbsparql.graph.links import LinkGraph
from kbsparql.model.ranker import SIDE

NEVER = -1e4

_HEADROOM = 200.0
_FEW_WITH_SEVERAL = 0.05
_MOST_FOR_A_SECOND = 0.4
_SHARPNESS = 2.5
_KNEE = np.log(0.2)


def lead_relations(graph: LinkGraph) -> tuple[Array, Array, Array]:
    """Per predicate, the direction with fewer answers per source. Per relation, whether nearly all
    sources have one answer, and a factor on the confidence of a second."""
    counts = [np.unique(graph.edges(r)[0], return_counts=True)[1] for r in range(graph.relation_count)]
    sources, several = np.array([(len(own), np.count_nonzero(own > 1)) for own in counts]).T
    lead = 2 * np.arange(graph.predicate_count) + sources.reshape(-1, 2).argmax(axis=1)
    single, second = (
        several <= _FEW_WITH_SEVERAL * sources,
        np.minimum(10 * (several + 0.5) / sources, _MOST_FOR_A_SECOND),
    )
    return lead.astype(np.int32), single, np.where(single, second, 1.0)


def ceiling(source_expectation: Array, odds: Array | float = np.inf) -> Array:
    """No confidence is higher than this, so a search may skip what falls short without loss.

    It needs only the lead direction: the source's log expected answers, and the answer's log-odds.
    """
    return _HEADROOM * np.exp(source_expectation) * special.expit(odds)


def exclusive_ceiling(side: Array) -> Array:
    """For answers of which only one can be true. The margin had inflated the leader."""
    return special.expit(side["odds"] - MARGIN / 2 * special.expit(side["odds"]))


def log_chance(z: Array) -> tuple[Array, Array]:
    """The log of a smooth min(1, exp(z)), and its slope.

    Stated links thin out in proportion to the chance, and a sigmoid would bend long before it is sure.
    """
    return special.log_expit(_SHARPNESS * z) / _SHARPNESS, special.expit(-_SHARPNESS * z)


def tempered(z: Array, trust: float) -> Array:
    """High scores are partly luck, so only a share `trust` of what is above the knee counts."""
    return z - (1 - trust) * np.maximum(z - _KNEE, 0)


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
        np.arcsinh(side["strongest"]),
        np.clip(side["expected"], -8, 8) / 2,
        np.clip(side["expected"], -8, 0) / 2,
    ]


def _context(side: Array) -> list[Array]:
    known = side["known"]
    return [side["degree"] / 2, 2.0 * (known == 0), 1.0 * (known == 1), np.log1p(known), side["linked"]]


def inputs(lead: Array, other: Array) -> Array:
    """A constant, the context, and from FIRST_EVIDENCE on what may only raise the confidence."""
    agreement = special.expit(lead["odds"]) * special.expit(other["odds"])
    columns = [*_context(lead), *_context(other), *_evidence(lead), *_evidence(other), agreement]
    return np.column_stack([np.ones(len(lead)), *columns])


_NO_SIDES = np.zeros(0, SIDE)
FIRST_EVIDENCE = 1 + 2 * len(_context(_NO_SIDES))
INPUTS = inputs(_NO_SIDES, _NO_SIDES).shape[1]


@dataclass(frozen=True)
class Calibration:
    """single_valued and further have a row per relation, and the other arrays one per predicate.

    weights: for a link that is missing alone, and for one that is missing with its restatements.
    if_restated: the least confidence of a triple that the graph says in another way.
    reserve: how far short of 1 the surest stay, since few examples cannot show certainty.
    further: a factor on the confidence of an answer whose source already has one.
    """

    lead: Array
    single_valued: Array
    further: Array
    weights: Array
    missing_share: Array
    reserve: Array
    if_restated: Array
    trust: float

    def heeds_restatements(self, predicate: int) -> bool:
        return bool(self.weights[predicate, 1, 0] > NEVER / 2 or self.if_restated[predicate])

    def confidence(
        self, predicate: int, lead: Array, other: Array, is_restated: Array | bool = False
    ) -> Array:
        """From the SIDE records of the predicate's lead direction and of the other."""
        alone, bare = (inputs(lead, other)[:, None] * self.weights[predicate]).sum(axis=2).T
        z = np.where(is_restated, alone, np.maximum(alone, bare))
        chance = np.exp(log_chance(tempered(z, self.trust))[0])
        chance = np.maximum(chance, self.if_restated[predicate] * is_restated)
        chance -= self.reserve[predicate] * chance**8
        chance = np.minimum(chance, ceiling(other["expected"], lead["odds"]))
        for way, side in enumerate([lead, other]):
            if self.single_valued[self.lead[predicate] ^ way]:
                chance = np.minimum(chance, exclusive_ceiling(side))
        for way, side in enumerate([lead, other]):
            chance = chance * np.where(side["known"], self.further[self.lead[predicate] ^ way], 1)
        return chance
