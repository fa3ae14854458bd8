"""The weights of the families against each other."""

from dataclasses import dataclass

import numpy as np

from kbsparql.core import standing
from kbsparql.core.arrays import Array
from kbsparql.model.interplay import Interplay


@dataclass(frozen=True)
class Vote:
    """weights: float32 (relations, columns)."""

    weights: Array
    interplay: Interplay

    def of(self, relation: int) -> standing.Weights:
        crossed, own = self.interplay, self.weights[relation].astype(np.float64)
        return standing.Weights(
            own, crossed.bounds, crossed.directions, crossed.offsets[relation], crossed.weights
        )

    def scores(self, relation: int, features: Array) -> Array:
        """A row gets the same bits whatever the batch."""
        return standing.scores(self.of(relation), features)

    def leads(self, relation: int, start: Array, end: Array) -> Array:
        """Each feature's part in the change of score on the straight way between two rows."""
        way = np.linspace(start, end, 65)[1::2]
        return (end - start) * (self.weights[relation] + self.interplay.slopes(relation, way).mean(axis=0))
