"""The vote's cross terms: hinges of several features at once, such as "no path, but alike"."""

from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array


@dataclass(frozen=True)
class Interplay:
    """Adds weights · max(0, x @ directions + offsets[relation]) to the score of features x. All is float32.

    x is first clipped to `bounds` (2, features), the range that training saw.
    """

    bounds: Array
    directions: Array
    offsets: Array
    weights: Array

    @staticmethod
    def none(features: int, relations: int) -> Interplay:
        shapes = (2, features), (features, 0), (relations, 0), (0,)
        return Interplay(*(np.zeros(shape, np.float32) for shape in shapes))

    def slopes(self, relation: int, features: Array) -> Array:
        """The derivative of each row's score by its features."""
        inside = np.clip(features, *self.bounds)
        is_active = inside @ self.directions + self.offsets[relation] > 0
        return (is_active * self.weights) @ self.directions.T * (inside == features)
