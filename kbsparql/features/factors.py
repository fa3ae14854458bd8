"""The latent family's weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbsparql.core import rescal
from kbsparql.core.arrays import Array
from kbsparql.graph.evidence import Evidence
from kbsparql.once import built_once
from kbsparql.parallel import Shared


class Solved(NamedTuple):
    """sharpness: float32 (relations,), by which the solver's cores were multiplied to suit a softmax."""

    solver: str
    penalty: float
    sharpness: Array


@dataclass(frozen=True)
class Factors(Shared):
    """A: float32 (entities, rank). R: float32 (relations, rank, rank). Rank 0 means no latent family.

    solved: unless they were trained by sampled softmax.
    """

    A: Array
    R: Array
    solved: Solved | None = None

    @property
    def rank(self) -> int:
        return int(self.A.shape[1])

    @property
    def plain_cores(self) -> Array:
        """As the solver gave them."""
        return self.R if self.solved is None else self.R / self.solved.sharpness[:, None, None]

    @built_once
    def compact(self) -> rescal.Compact:
        return rescal.Compact.of(self.A)

    def reduced(self, rank: int) -> Factors:
        """The same, within the `rank` directions in which entities differ most."""
        if rank >= self.rank:
            return self
        basis = np.ascontiguousarray(np.linalg.eigh(self.A.T @ self.A)[1][:, -rank:])
        return Factors(self.A @ basis, basis.T @ self.R @ basis, self.solved)

    @staticmethod
    def none(graph: Evidence) -> Factors:
        return Factors(
            np.zeros((graph.entity_count, 0), np.float32), np.zeros((graph.relation_count, 0, 0), np.float32)
        )
