"""How close entities are in a model's latent space."""

import numpy as np

from kbsparql import terms
from kbsparql.core.arrays import Array
from kbsparql.errors import UsageError
from kbsparql.features.space import directions
from kbsparql.graph.snapshot import Snapshot


class Closeness:
    """is_placed: a mask of the entities about which the factors have learned anything."""

    def __init__(self, snapshot: Snapshot, A: Array) -> None:
        if not A.shape[1]:
            raise UsageError(
                "The model has no latent factors, so it cannot tell which entities are similar. Train it "
                "again, with `latent` among its --families."
            )
        is_described = np.zeros(len(A), bool)
        is_described[snapshot.links[:, ::2]] = is_described[snapshot.tokens[:, 0]] = True
        self.directions = directions(A * is_described[:, None])
        self.is_placed: Array = np.asarray(self.directions.any(axis=1))
        self._barred = np.append(
            np.flatnonzero(~self.is_placed), snapshot.entities.starting_with(terms.LITERAL_START)
        )

    def between(self, one: int, other: int) -> float:
        """The cosine, from -1 to 1."""
        return max(-1.0, min(1.0, float(self.directions[one] @ self.directions[other])))

    def nearest(self, entity: int, top: int) -> list[int]:
        """Ties go by IRI."""
        distance = -(self.directions @ self.directions[entity])
        distance[self._barred] = distance[entity] = np.inf
        last = min(top, len(distance)) - 1
        found = np.flatnonzero(distance <= min(np.partition(distance, last)[last], 2))
        return found[np.argsort(distance[found], kind="stable")[:top]].tolist()
