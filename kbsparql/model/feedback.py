"""Lowering the confidence of the rules whose predictions users have rejected."""

from dataclasses import dataclass, field

import numpy as np

from kbsparql.core.arrays import Array


@dataclass(frozen=True)
class Feedback:
    """Per predicate with rejections: a factor for each path of its lead direction, and a last for no path."""

    factors: dict[int, Array] = field(default_factory=dict)

    def of(self, predicate: int, paths: int) -> Array:
        return np.array(self.factors.get(predicate, np.ones(paths + 1)), np.float64)
