"""Ranking on a part of the graph, with results that do not depend on what else that part holds."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from kbsparql.core import shortlist
from kbsparql.core.arrays import NOBODY, Array, ids
from kbsparql.core.candidates import Candidates
from kbsparql.core.jit import Pinned
from kbsparql.graph.pulled import PulledGraph
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model.ballot import SHORTLIST, Ballot, Panel, Queries
from kbsparql.model.families import Families
from kbsparql.model.in_place_record import Anchor
from kbsparql.model.ranker import Ranker
from kbsparql.model.vote import Vote

_POOL = 2 * SHORTLIST


def pulled(snapshot: Snapshot) -> PulledGraph:
    assert isinstance(snapshot.graph, PulledGraph)
    return snapshot.graph


def anchor_of(snapshot: Snapshot, families: Families, relation: int, answers: Array, links: int) -> Anchor:
    """From the region that the families were fitted on. answers: of their examples. links: in the store."""
    panel = Panel(snapshot.graph, families, relation)
    scores = panel.paths.prior_scores(panel.prior.parts)
    order = np.lexsort((-np.bincount(answers, minlength=len(scores)), -scores))
    return Anchor(
        [snapshot.entities.keys[entity] for entity in order[:_POOL].tolist()],
        float(scipy.special.logsumexp(np.append(scores[order[_POOL:]], scores.min()))),
        float(panel.prior.expectation.log_total),
        float(np.log(links)),
    )


class AnchoredPanel(Panel):
    """The snapshot must have the entities of the pool."""

    def __init__(
        self, snapshot: Snapshot, families: Families, anchors: dict[int, Anchor], relation: int
    ) -> None:
        self._pulled, self._anchor = pulled(snapshot), anchors[relation]
        self._pooled = snapshot.entities.find_all(self._anchor.pool)
        super().__init__(snapshot.graph, families, relation)
        own, anchor = self.prior.expectation, self._anchor
        self._shift = own.log_total - anchor.log_total + anchor.log_edges - own.log_edges
        self.expected = self.expected + self._shift

    def _pool(self, prior: Array, log_total: float, has_prior: bool) -> shortlist.Pool:
        """The prior is normalised over the entities at hand, which cancels if all the mass is fixed."""
        outside = float(np.exp(self._anchor.log_outside - log_total))
        return shortlist.Pool.of(self._pooled, prior)._replace(outside=outside)

    def candidates(self, queries: Queries) -> Iterator[tuple[slice, Pinned[Candidates]]]:
        """A hub's answers are not here, so none of them can be hidden."""
        is_here = self._pulled.leads_to(self.relation, queries.sources, queries.hidden)
        return super().candidates(replace(queries, hidden=ids(np.where(is_here, queries.hidden, NOBODY))))

    def ballots(self, queries: Queries) -> Iterator[tuple[slice, Ballot]]:
        known = self._pulled.size_of(self.relation, queries.sources) - (queries.hidden != NOBODY)
        for block, ballot in super().ballots(queries):
            yield block, replace(ballot, known=known[block], expected=ballot.expected + self._shift)


class AnchoredRanker(Ranker):
    def __init__(
        self, snapshot: Snapshot, families: Families, vote: Vote, anchors: dict[int, Anchor]
    ) -> None:
        super().__init__(snapshot.graph, families, vote)
        self.panel = functools.lru_cache(None)(functools.partial(AnchoredPanel, snapshot, families, anchors))
