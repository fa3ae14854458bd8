"""Where entities lie in a latent space."""

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array
from kbsparql.features import als
from kbsparql.features.candidate_pairs import scaled_rows
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.things import roles
from kbsparql.parallel import Workers

_RANK = 32
_COARSE_RANK = 16
_ITERATIONS = 10
_ROLES = 2  # how many links it is worth that an entity has a predicate or a class


def directions(A: Array) -> Array:
    """Rows of length 1, whose products are cosines, or of length 0 for an entity that has no place."""
    lengths = np.linalg.norm(A, axis=1, keepdims=True)
    return np.divide(A, lengths, out=np.zeros_like(A), where=lengths > 1e-9)


def coarse(points: Array) -> Array:
    """Within their main directions. A model's full rank tells entities apart, and hides their kinds."""
    return directions(points @ np.linalg.eigh(points.T @ points)[1][:, -_COARSE_RANK:])


def attributes(snapshot: Snapshot) -> sparse.csr_array:
    """Each entity's predicates, classes and tokens. All its tokens together weigh as much as one link.

    Without the predicates, a low rank would go to the busiest entities, and leave the others no place.
    """
    graph = snapshot.graph
    held, kinds = graph.tokens.held, sparse.hstack([roles(snapshot), graph.instances[:, graph.classes]])
    return sparse.hstack([_ROLES * kinds, scaled_rows(held, np.sqrt(held.sum(axis=1)))], format="csr")


def fitted(snapshot: Snapshot, seed: int, workers: Workers) -> Array:
    """The directions that RESCAL-ALS gives the entities, coupled with their `attributes`."""
    graph = snapshot.graph
    found = als.factorise(
        graph.entity_count,
        graph.links,
        attributes(snapshot),
        rank=_RANK,
        iterations=_ITERATIONS,
        seed=seed,
        workers=workers,
    )
    return directions(found.A)
