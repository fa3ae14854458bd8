"""Keeping some links from the learners, to see how they do on links they never saw.

A fold's families are fitted without its links. They are then tried on the whole graph, with each
link hidden only from its own query, so that it looks just like a link that is missing. Where a graph
restates its facts, further links are tried bare: on a graph that lacks them and their restatements.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core.arrays import NOBODY, Array, Lists, distinct_except, ids
from kbsparql.graph.links import LinkGraph
from kbsparql.graph.restatements import Restatements
from kbsparql.model.ballot import Ballot, Panel, Queries
from kbsparql.model.families import Families
from kbsparql.parallel import random_stream

_ENOUGH_HELD_OUT = 3000
_FEWEST_PARTS = 5
_USUAL_PARTS = 10
_LINKS_OVER_ALL_FOLDS = 200_000
BARE_PER_HELD_OUT = 0.4


@dataclass(frozen=True)
class Fold:
    """Held-out links, the families that were fitted without them, and the graph to try them on."""

    links: Array
    families: Families
    graph: LinkGraph

    def queries(self, relation: int) -> Queries:
        """One for each held-out link that is tried, with its answer as the target."""
        links = self.links[self.links[:, 1] == relation // 2]
        sources, answers = ids(links[:, 2 * (relation & 1)]), ids(links[:, 2 - 2 * (relation & 1)])
        is_stated, degree = self.graph.states(relation, sources, answers), self.graph.profiles.degree
        # An entity without any other triple would not be in the graph to be found.
        keep = np.minimum(degree[sources], degree[answers]) > is_stated
        return Queries(
            sources[keep], ids(np.where(is_stated, answers, NOBODY)[keep]), Lists.singles(answers[keep])
        )


def split(graph: LinkGraph, usable: Array, most: int, seed: int) -> list[Array]:
    """Disjoint sets of the usable link rows, each an even share of every predicate.

    A large graph needs one set, of a tenth at most. A small one gets up to five fifths.
    """
    rows = random_stream(seed, "folds").permutation(np.flatnonzero(usable))
    rows = rows[np.argsort(graph.links[rows, 1], kind="stable")]
    parts = max(np.clip(len(rows) // _ENOUGH_HELD_OUT, _FEWEST_PARTS, _USUAL_PARTS), -(-len(rows) // most))
    wanted = min(round(_ENOUGH_HELD_OUT * parts / len(rows)), _LINKS_OVER_ALL_FOLDS // len(graph.links))
    return [rows[fold::parts] for fold in range(np.clip(wanted, 1, min(parts, len(rows))))]


def bare_rows(
    graph: LinkGraph, restatements: Restatements, held: Array, random: np.random.Generator
) -> Array:
    """Links of the restated predicates among `held`, which neither are in it nor are restated there."""
    counts = np.bincount(graph.links[held, 1], minlength=graph.predicate_count)
    chance = np.zeros(len(counts))
    chance[restatements.predicates] = (BARE_PER_HELD_OUT * counts / graph.link_counts)[
        restatements.predicates
    ]
    rows = distinct_except(np.flatnonzero(random.random(len(graph.links)) < chance[graph.links[:, 1]]), held)
    asked, restating = restatements.of(graph.links[rows])
    return np.delete(rows, asked[np.isin(restating, held)])


def try_out(folds: Sequence[Fold], relation: int) -> list[Ballot]:
    return [
        ballot
        for fold in folds
        if len((queries := fold.queries(relation)).sources)
        for _, ballot in Panel(fold.graph, fold.families, relation).ballots(queries)
    ]
