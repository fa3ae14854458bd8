"""From both directions' votes to the probability that an unstated triple is true."""

from dataclasses import dataclass, field

import numpy as np

from kbsparql.core import chance
from kbsparql.core.arrays import Array
from kbsparql.graph.links import LinkGraph

NEVER = -1e4
CHECK_BINS = 10

_FEW_WITH_SEVERAL = 0.05
_MOST_FOR_A_SECOND = 0.4


def lead_relations(graph: LinkGraph) -> tuple[Array, Array, Array]:
    """Per predicate, the direction with fewer answers per source. Per relation, whether nearly all
    sources have one answer, and a factor on the confidence of a second."""
    counts = [np.unique(graph.edges(r)[0], return_counts=True)[1] for r in range(graph.relation_count)]
    sources, several = np.array([(len(own), np.count_nonzero(own > 1)) for own in counts]).T
    return shape_of(sources, several)


def shape_of(sources: Array, several: Array) -> tuple[Array, Array, Array]:
    """`lead_relations`, from each relation's number of sources, and of those with several answers."""
    lead = 2 * np.arange(len(sources) // 2) + sources.reshape(-1, 2).argmax(axis=1)
    single, second = (
        several <= _FEW_WITH_SEVERAL * sources,
        np.minimum(10 * (several + 0.5) / sources, _MOST_FOR_A_SECOND),
    )
    return lead.astype(np.int32), single, np.where(single, second, 1.0)


@dataclass(frozen=True)
class Calibration:
    """single_valued and further have a row per relation, and the other arrays one per predicate.

    weights: for a link that is missing alone, and for one that is missing with its restatements.
    if_restated: the least confidence of a triple that the graph says in another way.
    reserve: how far short of 1 the surest stay, since few examples cannot show certainty.
    further: a factor on the confidence of an answer whose source already has one.
    checked: by bin of confidence, the unstated pairs, their sum of it, the missing and the held-out links.
    """

    lead: Array
    single_valued: Array
    further: Array
    weights: Array
    missing_share: Array
    reserve: Array
    if_restated: Array
    trust: float
    checked: Array = field(default_factory=lambda: np.zeros((4, CHECK_BINS)))

    def heeds_restatements(self, predicate: int) -> bool:
        return bool(self.weights[predicate, 1, 0] > NEVER / 2 or self.if_restated[predicate])

    def of(self, predicate: int) -> chance.Scale:
        lead = self.lead[predicate]
        return chance.Scale(
            np.ascontiguousarray(self.weights[predicate], np.float64),
            float(self.trust),
            float(self.if_restated[predicate]),
            float(self.reserve[predicate]),
            (bool(self.single_valued[lead]), bool(self.single_valued[lead ^ 1])),
            (float(self.further[lead]), float(self.further[lead ^ 1])),
        )

    def confidence(self, predicate: int, lead: Array, other: Array) -> Array:
        """Of pairs that are not restated, from the SIDE records of the lead direction and of the other."""
        return chance.unrestated(self.of(predicate), np.ascontiguousarray(lead), np.ascontiguousarray(other))
