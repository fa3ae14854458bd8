"""Answering one direction's queries with the families and their vote."""

import functools
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from kbsparql.core import standing
from kbsparql.core.arrays import Array, Lists, ids
from kbsparql.core.standing import SIDE
from kbsparql.graph.links import LinkGraph
from kbsparql.model.ballot import Ballot, Panel, Queries
from kbsparql.model.families import Families
from kbsparql.model.vote import Vote
from kbsparql.parallel import Shared

_PANEL_BYTES = 400_000_000


def sides(ballot: Ballot, vote: Vote, relation: int) -> Array:
    """A SIDE record for each row of a ballot."""
    scores = vote.scores(relation, ballot.features)
    return standing.sides(
        ballot.rows, ballot.listed, scores, ballot.features, ballot.rule, ballot.known, ballot.expected
    )


class Ranker(Shared):
    """Fixed weights, applied to a graph that need not be the one they were learned from."""

    def __init__(self, graph: LinkGraph, families: Families, vote: Vote) -> None:
        self.graph, self.families, self.vote = graph, families, vote
        self.most_panels = max(4, _PANEL_BYTES // (48 * graph.entity_count))
        alive = weakref.WeakValueDictionary[int, Panel]()

        def panel(relation: int) -> Panel:
            alive[relation] = made = Panel(graph, families, relation, alive.get(relation ^ 1))
            return made

        self.panel = functools.lru_cache(self.most_panels)(panel)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ranker, (self.graph, self.families, self.vote)

    def ask(self, relation: int, queries: Queries) -> Iterator[tuple[slice, Ballot, Array]]:
        """Per block of queries: the ballot, and a SIDE record for each of its rows."""
        for block, ballot in self.panel(relation).ballots(queries):
            yield block, ballot, sides(ballot, self.vote, relation)

    def queries_for(self, relation: int, sources: Array, answers: Array) -> tuple[Queries, Array]:
        """The fewest queries that score these pairs, and the order in which they list the pairs.

        Pairs share their source's query, but a stated pair needs one of its own that hides it.
        """
        hidden = self.graph.hiding(relation, sources, answers)
        keys = sources.astype(np.int64) * (self.graph.entity_count + 1) + hidden + 1
        _, first, owner = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(owner, kind="stable")
        targets = Lists.grouped(owner[order], answers[order], len(first))
        return Queries(ids(sources[first]), ids(hidden[first]), targets), order

    def side(self, relation: int, sources: Array, answers: Array) -> Array:
        """A SIDE record for each pair, as if that pair were not stated."""
        out = np.zeros(len(sources), SIDE)
        if len(sources):
            queries, order = self.queries_for(relation, sources, answers)
            out[order] = np.concatenate(
                [side[~ballot.listed] for _, ballot, side in self.ask(relation, queries)]
            )
        return out

    def shortlists(self, relation: int, sources: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Blocks of unstated pairs worth a look: their sources, answers and SIDE records."""
        for block, ballot, side in self.ask(relation, Queries.open(sources)):
            yield ids(sources[block][ballot.rows.owners()]), ballot.rows.entities, side

    def source_expectation(self, relation: int) -> Array:
        """Per entity, the log of how many answers its surroundings suggest."""
        return self.panel(relation ^ 1).expected
