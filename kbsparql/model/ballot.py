"""What the families say about the candidates of a query: the features of the vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core import ballot, linear, marks, shortlist
from kbsparql.core.arrays import NOBODY, Array, Lists, ids, offsets_of
from kbsparql.core.candidates import Candidates, Scouts, candidates, described, walked
from kbsparql.core.jit import Pinned, Unchecked, pin
from kbsparql.core.scratch import blank
from kbsparql.features import clues
from kbsparql.features.neighbourhood import Prior
from kbsparql.graph.evidence import Evidence
from kbsparql.model.families import Families
from kbsparql.parallel import checkpoint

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
    def open(sources: Array, targets: Lists | None = None) -> Queries:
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
    def joined(parts: Sequence[Ballot]) -> Ballot:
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


class Panel:
    """The families of one relation, set up to answer queries on one graph."""

    def __init__(
        self, graph: Evidence, families: Families, relation: int, inverse: Panel | None = None
    ) -> None:
        """inverse: the panel of the inverse relation, which spares some counting."""
        self.graph, self.relation, self.breadth = graph, int(relation), families.breadth
        self.paths, factors = families.path_models[relation], families.factors
        weights = families.profile_weights[[relation]].toarray().ravel()
        self.prior = prior = Prior(graph, relation, weights, "relations" in families.names)
        scores = self.paths.prior_scores(prior.parts)
        log_total = linear.log_sum(scores.astype(np.float32))
        self.expected = prior.log_expected(prior.parts)
        has_prior = weights.any() or not factors.rank
        pool = self._pool((scores - log_total).astype(np.float32), log_total, has_prior)
        self.clues: marks.Clues = clues.clues_of(
            graph, relation, families.names, inverse.clues if inverse else None
        )
        voters = ballot.Voters(
            self.relation,
            column_count(graph),
            graph.steps,
            graph.profiles.neighbours,
            graph.profiles.rows,
            prior.readout,
            prior.parts,
            prior.expectation,
            pool.prior,
            np.array(self.paths.prior_mix, np.float64),
            log_total,
            float(self.paths.self_score),
            "relations" in families.names,
            factors.A,
            factors.compact,
            factors.R[relation],
            factors.R[relation ^ 1],
            pin(self.clues),
        )
        self.voters = pin(voters)
        trie = self.paths.trie
        self._scouts = pin(
            Scouts(
                self.voters,
                trie.trie,
                float(self.breadth),
                trie.rules,
                self.paths.node_weights,
                pool,
                SHORTLIST,
            )
        )
        self._walked = None if any(path in graph.given for path in self.paths.paths) else Unchecked(walked)

    def _pool(self, prior: Array, log_total: float, has_prior: bool) -> shortlist.Pool:
        """Latent scores are searched only among plausible answers, so a query does not cost more as the
        graph grows. Without a prior, every entity is as plausible as the next."""
        return shortlist.Pool.of(_plausible(self.expected) if has_prior else np.arange(len(prior)), prior)

    def candidates(self, queries: Queries) -> Iterator[tuple[slice, Pinned[Candidates]]]:
        sources, hidden, zeros = queries.sources, queries.hidden, blank(self.graph.entity_count)
        for block, reach in self.graph.walk(
            self.paths.trie.trie, sources, self.relation, hidden, self.breadth
        ):
            targets = (
                queries.targets if block.stop - block.start == len(sources) else queries.targets.part(block)
            )
            yield block, candidates(self._scouts, reach, sources[block], hidden[block], targets, zeros)

    def candidates_of(self, source: int, hidden: int) -> Pinned[Candidates]:
        """For one query, which would spend a third of its time in the Python of `candidates`."""
        if self._walked is None:
            return next(self.candidates(Queries(ids([source]), ids([hidden]), Lists.empty(1))))[1]
        checkpoint()
        return self._walked.call(self._scouts, source, hidden, blank(self.graph.entity_count))

    def ballots(self, queries: Queries) -> Iterator[tuple[slice, Ballot]]:
        for block, found in self.candidates(queries):
            yield block, Ballot(*described(found, blank(self.graph.entity_count)))
