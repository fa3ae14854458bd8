"""Keeping some links from the learners, to see how they do on links they never saw.

A fold's families are fitted without its links. They are then tried on the whole graph, with each
link hidden only from its own query, so that it looks just like a link that is missing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import Array, Lists, ids
from kbsparql.graph.links import LinkGraph
from kbsparql.model.ballot import Ballot, Panel, Queries
from kbsparql.model.families import Families
from kbsparql.parallel import random_stream

_ENOUGH_HELD_OUT = 3000
_FEWEST_PARTS = 5
_USUAL_PARTS = 10
_LINKS_OVER_ALL_FOLDS = 200_000


@dataclass(frozen=True)
class Fold:
    """Held-out links, and the families that were fitted without them."""

    links: Array
    families: Families

    def edges(self, graph: LinkGraph, relation: int) -> tuple[Array, Array]:
        """The sources and answers of the held-out links that are tried."""
        ends = self.links[self.links[:, 1] == relation // 2][:, [2, 0] if relation & 1 else [0, 2]]
        # An entity without any other triple would not be in the graph to be found.
        ends = ends[(graph.profiles.degree[ends] > 1).all(axis=1)]
        return ids(ends[:, 0]), ids(ends[:, 1])


def split(graph: LinkGraph, predicates: Sequence[int], most: int, seed: int) -> list[Array]:
    """Disjoint sets of link rows, each an even share of every predicate.

    A large graph needs one set, of a tenth at most. A small one gets up to five fifths.
    """
    rows = random_stream(seed, "folds").permutation(np.flatnonzero(np.isin(graph.links[:, 1], predicates)))
    rows = rows[np.argsort(graph.links[rows, 1], kind="stable")]
    parts = max(np.clip(len(rows) // _ENOUGH_HELD_OUT, _FEWEST_PARTS, _USUAL_PARTS), -(-len(rows) // most))
    wanted = min(round(_ENOUGH_HELD_OUT * parts / len(rows)), _LINKS_OVER_ALL_FOLDS // len(graph.links))
    return [rows[fold::parts] for fold in range(np.clip(wanted, 1, min(parts, len(rows))))]


def try_out(graph: LinkGraph, folds: Sequence[Fold], relation: int) -> Ballot | None:
    """One query for each held-out link of the relation, if it has any."""
    ballots = []
    for fold in folds:
        sources, answers = fold.edges(graph, relation)
        if len(sources):
            queries = Queries(sources, answers, Lists.singles(answers))
            ballots += [ballot for _, ballot in Panel(graph, fold.families, relation).ballots(queries)]
    return Ballot.joined(ballots) if ballots else None
