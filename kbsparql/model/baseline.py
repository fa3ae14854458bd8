"""What frequency alone predicts: the entities that most often stand in a position."""

import numpy as np

from kbsparql.core.arrays import Array
from kbsparql.graph.links import LinkGraph


def beaten_by(rivals: Array, own: Array) -> Array:
    """1 for a rival that is ahead, and a half for a tie."""
    return (rivals > own) + 0.5 * (rivals == own)


def _behind(ordered: Array, own: Array) -> Array:
    """How many are lower, with a half for each tie."""
    return (np.searchsorted(ordered, own) + np.searchsorted(ordered, own, "right")) / 2


def frequency_ranks(
    graph: LinkGraph, truth: LinkGraph, relation: int, sources: Array, answers: Array
) -> Array:
    """Each answer's rank among the entities that `truth` does not give its source.

    An edge that the graph states does not count for its own answer.
    """
    counts = np.bincount(graph.edges(relation)[1], minlength=graph.entity_count)
    own = counts[answers] - graph.states(relation, sources, answers)
    ahead = len(counts) - _behind(np.sort(counts), own)
    # Each source's answers are listed once, since a hub has many and is often asked.
    asked, place = np.unique(sources, return_inverse=True)
    true, width = truth.answers(relation, asked), counts.max() + 1
    ordered = np.sort(true.owners() * width + counts[true.entities])
    return 1 + ahead - (true.offsets[place + 1] - _behind(ordered, place * width + own))
