"""What the families say about the candidates of a query: the features of the vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbsparql.core import ballot, linear, marks, pairs, rescal, shortlist
from kbsparql.core.arrays import NOBODY, Array, Lists, ids, offsets_of
from kbsparql.core.jit import pin
from kbsparql.core.scratch import blank
from kbsparql.features import clues
from kbsparql.features.neighbourhood import Prior
from kbsparql.graph.evidence import Evidence
from kbsparql.model.families import Families

SHORTLIST = 100
_POOL = 4096
_POOL_MASS = 0.999

COLUMNS = ballot.LINK_COLUMNS | clues.COLUMNS
"""Each feature's family. "graph" sums paths, types and relations; "both" mixes that with latent."""

COLUMN = {name: index for index, name in enumerate(COLUMNS)}
FIRST_CLUE = ballot.FIRST_CLUE


def column_count(graph: Evidence) -> int:
    """A graph without classes and literals does not pay for their columns, which come last."""
    return len(COLUMNS) if graph.has_marks else FIRST_CLUE


@dataclass(frozen=True)
class Queries:
    """Questions about one relation: what else does each source link to?

    hidden: per source, a stated answer to treat as unstated, or NOBODY.
    targets: entities to score whether or not they make the shortlist.
    """

    sources: Array
    hidden: Array
    targets: Lists

    @staticmethod
    def open(sources: Array, targets: Lists | None = None) -> "Queries":
        """Queries that hide nothing."""
        nobody = np.full(len(sources), NOBODY, np.int32)
        return Queries(ids(sources), nobody, targets or Lists.empty(len(sources)))


@dataclass(frozen=True)
class Ballot:
    """For a block of queries: each one's shortlist, then its targets, with a row of features each."""

    rows: Lists
    listed: Array  # true for shortlist rows, false for targets
    features: Array  # float32 (rows, column_count)
    known: Array  # per query, how many answers are stated
    expected: Array  # per row, the log of how many such edges the entity's surroundings suggest
    rule: Array  # per row, the place of the path that adds most to its score, or -1

    @staticmethod
    def joined(parts: Sequence["Ballot"]) -> "Ballot":
        lengths = np.concatenate([part.rows.lengths() for part in parts])
        return Ballot(
            Lists(offsets_of(lengths), np.concatenate([part.rows.entities for part in parts])),
            np.concatenate([part.listed for part in parts]),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.known for part in parts]),
            np.concatenate([part.expected for part in parts]),
            np.concatenate([part.rule for part in parts]),
        )


def _plausible(log_expected: Array) -> Array:
    """The entities that hold nearly all of the prior's mass, within bounds on their number."""
    ordered = np.sort(log_expected)[::-1]
    mass = np.cumsum(np.exp(ordered - ordered[0]))
    size = min(np.clip(np.searchsorted(mass, _POOL_MASS * mass[-1]), 4 * SHORTLIST, _POOL), len(mass))
    least = ordered[size - 1]
    return np.concatenate([np.flatnonzero(log_expected > least), np.flatnonzero(log_expected == least)])[
        :size
    ]


class Candidates(NamedTuple):
    """For a block of queries: what `PathModel.walk` gave, and then `shortlist.shortlist`."""

    seen: ballot.Views
    touched: Lists
    sums: Array
    rows: Lists
    reached: Array
    listed: Array
    totals: Array


class Panel:
    """The families of one relation, set up to answer queries on one graph."""

    def __init__(self, graph: Evidence, families: Families, relation: int) -> None:
        self.graph, self.relation, self.breadth = graph, int(relation), families.breadth
        self.paths, factors = families.path_models[relation], families.factors
        weights = families.profile_weights[[relation]].toarray().ravel()
        self.prior = prior = Prior(graph, relation, weights, "relations" in families.names)
        scores = self.paths.prior_scores(prior.parts)
        log_total = linear.log_sum(scores.astype(np.float32))
        # Latent scores are searched only among plausible answers, so a query does not cost more
        # as the graph grows. Without a prior, every entity is as plausible as the next.
        self.expected = prior.log_expected(prior.parts)
        has_prior = weights.any() or not factors.rank
        pooled = _plausible(self.expected) if has_prior else np.arange(graph.entity_count)
        self._pool = shortlist.Pool.of(pooled, (scores - log_total).astype(np.float32))
        self._with_factors = self._pool.entities[: len(pooled) if factors.rank else 0]
        self.voters = ballot.Voters(
            self.relation,
            column_count(graph),
            graph.steps,
            graph.profiles.neighbours,
            graph.profiles.rows,
            prior.readout,
            prior.parts,
            prior.expectation,
            self._pool.prior,
            np.array(self.paths.prior_mix, np.float64),
            log_total,
            float(self.paths.self_score),
            "relations" in families.names,
            factors.A,
            factors.unit,
            factors.R[relation],
            factors.R[relation ^ 1],
            clues.clues_of(graph, relation, families.names),
        )
        self.pinned = pin(self.voters)
        self._clues = pin(self.voters.clues) if graph.has_marks else None

    def candidates(self, queries: Queries) -> Iterator[tuple[slice, Candidates]]:
        walks = self.paths.walk(self.graph, self.relation, queries.sources, queries.hidden, self.breadth)
        for block, _, touched, sums in walks:
            sources, hidden, zeros = queries.sources[block], queries.hidden[block], blank(len(self.expected))
            seen = ballot.views(self.pinned, sources, hidden)
            chosen = shortlist.shortlist(
                touched,
                sums[0],
                self._pool,
                rescal.dot_all(self.voters.A, self._with_factors, seen.vectors),
                sources,
                self.voters.self_score,
                seen.known,
                hidden,
                seen.hidden_prior,
                marks.suggestions(self._clues, sources, hidden, seen.known, zeros)
                if self._clues
                else Lists.empty(len(sources)),
                queries.targets.part(block),
                SHORTLIST,
                zeros,
            )
            yield block, Candidates(seen, touched, sums, *chosen)

    def ballots(self, queries: Queries) -> Iterator[tuple[slice, Ballot]]:
        for block, (seen, _, sums, rows, reached, listed, totals) in self.candidates(queries):
            by_paths, zeros = np.ascontiguousarray(sums[:, reached].T), blank(len(self.expected))
            by_links = pairs.closeness(
                self.voters.neighbours, self.relation & 1, seen.sources, seen.hidden, rows, zeros
            )
            features, expected = ballot.describe_all(self.pinned, seen, totals, rows, by_paths, by_links)
            yield block, Ballot(rows, listed, features, seen.known.lengths(), expected, by_paths[:, 3] - 1)
