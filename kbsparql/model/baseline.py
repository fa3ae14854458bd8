"""What frequency alone predicts: the entities that most often stand in a position."""

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.links import LinkGraph


def beaten_by(rivals: Array, own: Array) -> Array:
    """1 for a rival that is ahead, and a half for a tie."""
    return (rivals > own) + 0.5 * (rivals == own)


def frequency_ranks(
    graph: LinkGraph, truth: LinkGraph, relation: int, sources: Array, answers: Array
) -> Array:
    """Each answer's rank among the entities that `truth` does not give its source.

    An edge that the graph states does not count for its own answer.
    """
    counts = np.bincount(graph.edges(relation)[1], minlength=graph.entity_count)
    ordered, own = np.sort(counts), counts[answers] - graph.states(relation, sources, answers)
    ahead = len(counts) - (np.searchsorted(ordered, own) + np.searchsorted(ordered, own, "right")) / 2
    true = truth.answers(relation, sources)
    owners = true.owners()
    return 1 + ahead - np.bincount(owners, beaten_by(counts[true.entities], own[owners]), len(own))
