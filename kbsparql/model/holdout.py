"""Hiding some of the graph's own edges, to see how the families do on edges they never saw."""

import math
from collections.abc import Sequence

import numpy as np

from kbsparql.core.arrays import Array, Lists
from kbsparql.graph.links import LinkGraph
from kbsparql.model.ballot import Ballot, Panel, Queries
from kbsparql.model.families import Families
from kbsparql.parallel import random_stream

_MOST_FOLDS = 10
_ENOUGH_HELD_OUT = 3000
_LINKS_OVER_ALL_FOLDS = 200_000


def folds(graph: LinkGraph, predicates: Sequence[int], most: int, seed: int) -> list[Array]:
    """Disjoint sets of link rows, each an even share of every predicate, a tenth at most.

    A large graph needs one. A small one gets up to ten, so that every edge is held out once.
    """
    rows = np.flatnonzero(np.isin(graph.links[:, 1], predicates))
    rows = random_stream(seed, "folds").permutation(rows)
    rows = rows[np.argsort(graph.links[rows, 1], kind="stable")]
    parts = max(_MOST_FOLDS, math.ceil(len(rows) / most))
    wanted = min(math.ceil(_ENOUGH_HELD_OUT * parts / len(rows)), _LINKS_OVER_ALL_FOLDS // len(graph.links))
    return [rows[fold::parts] for fold in range(np.clip(wanted, 1, min(_MOST_FOLDS, len(rows))))]


def try_out(whole: LinkGraph, rest: LinkGraph, families: Families, relation: int, links: Array) -> Ballot:
    """One query per held-out link, on the rest of the graph. Other true answers are no rivals."""
    sources, answers = (links[:, 2], links[:, 0]) if relation & 1 else (links[:, 0], links[:, 2])
    queries = Queries.open(sources, Lists.singles(answers), whole.answers(relation, sources).without(answers))
    return Ballot.joined([ballot for _, ballot in Panel(rest, families, relation).ballots(queries)])
