"""What the families say about the candidates of a query: the features of the vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kbsparql.core import linear, rescal, shortlist
from kbsparql.core.arrays import NOBODY, Array, Lists, ids, offsets_of
from kbsparql.features import clues
from kbsparql.features.neighbourhood import Prior
from kbsparql.graph.evidence import Evidence
from kbsparql.model.families import Families

SHORTLIST = 100
_POOL = 4096
_POOL_MASS = 0.999
_MOST_COMPARED_ANSWERS = 16
_MOST_COMPARED_SOURCES = 12

_OF_LINKS = {
    "path score": "paths",
    "reached": "paths",
    "damped path score": "paths",
    "strongest path": "paths",
    "paths that reach": "paths",
    "is the source": "relations",
    "linked this way": "relations",
    "linked the other way": "relations",
    "common neighbours": "relations",
    "type score": "types",
    "relation score": "relations",
    "answers already": "relations",
    "times answered": "relations",
    "degree": "relations",
    "latent score": "latent",
    "latent lead": "latent",
    "inverse latent score": "latent",
    "like the source": "latent",
    "like the answers": "latent",
    "like one answer": "latent",
    "like its sources": "latent",
    "like one of its sources": "latent",
    "graph score": "graph",
    "graph lead": "graph",
    "mixture": "both",
    "clear graph lead": "graph",
    "clear latent lead": "latent",
    "graph score by answers": "graph",
    "latent score by answers": "latent",
}
COLUMNS = _OF_LINKS | clues.COLUMNS
"""Each feature's family. "graph" sums paths, types and relations; "both" mixes that with latent."""

COLUMN = {name: index for index, name in enumerate(COLUMNS)}
FIRST_CLUE = len(_OF_LINKS)


def column_count(graph: Evidence) -> int:
    """A graph without classes and literals does not pay for their columns, which come last."""
    return len(COLUMNS) if graph.has_marks else FIRST_CLUE


@dataclass(frozen=True)
class Queries:
    """Questions about one relation: what else does each source link to?

    hidden: per source, a stated answer to treat as unstated, or NOBODY.
    targets: entities to score whether or not they make the shortlist.
    barred: entities that are no candidates; by default the stated answers.
    """

    sources: Array
    hidden: Array
    targets: Lists
    barred: Lists | None = None

    @staticmethod
    def open(sources: Array, targets: Lists | None = None, barred: Lists | None = None) -> "Queries":
        """Queries that hide nothing."""
        nobody = np.full(len(sources), NOBODY, np.int32)
        return Queries(ids(sources), nobody, targets or Lists.empty(len(sources)), barred)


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


class Panel:
    """The families of one relation, set up to answer queries on one graph."""

    def __init__(self, graph: Evidence, families: Families, relation: int) -> None:
        self.graph, self.relation, self.breadth = graph, relation, families.breadth
        self.paths, self._factors = families.path_models[relation], families.factors
        weights = families.profile_weights[[relation]].toarray().ravel()
        self.prior = Prior(graph, relation, weights, "relations" in families.names)
        scores = self.paths.prior_scores(self.prior.parts)
        self._log_total = linear.log_sum(scores.astype(np.float32))
        # Latent scores are searched only among plausible answers, so a query does not cost more
        # as the graph grows. Without a prior, every entity is as plausible as the next.
        self.expected = self.prior.log_expected(self.prior.parts)
        has_prior = weights.any() or not self._factors.rank
        pool = ids(_plausible(self.expected) if has_prior else np.arange(graph.entity_count))
        place = np.full(graph.entity_count, NOBODY, np.int32)
        place[pool] = np.arange(len(pool))
        self._pool = shortlist.Pool(pool, place, (scores - self._log_total).astype(np.float32))
        self._pointing = graph.answers(relation ^ 1, np.arange(graph.entity_count))
        self._use_relations = "relations" in families.names
        self.clues = clues.Clues(graph, relation, families.names)

    def ballots(self, queries: Queries) -> Iterator[tuple[slice, Ballot]]:
        A, R = self._factors.A, self._factors.R
        pool_factors = A[self._pool.entities]
        inverse_core = np.ascontiguousarray(R[self.relation ^ 1].T)
        hiding = np.flatnonzero(queries.hidden != NOBODY)
        hidden_parts = np.zeros((len(queries.sources), Prior.PARTS), np.float32)
        hidden_parts[hiding] = self.prior.parts_without_edges(queries.sources[hiding], queries.hidden[hiding])
        hidden_prior = self.paths.prior_scores(hidden_parts) - self._log_total

        walks = self.paths.walk(self.graph, self.relation, queries.sources, queries.hidden, self.breadth)
        for block, _, touched, sums in walks:
            sources, hidden = queries.sources[block], queries.hidden[block]
            known = self.graph.answers(self.relation, sources).without(hidden)
            barred = queries.barred.part(block) if queries.barred else known
            vectors = rescal.project(A, R[self.relation], sources)
            rows, reached, listed, totals = shortlist.shortlist(
                touched,
                sums[0],
                self._pool,
                rescal.dot_all(pool_factors if self._factors.rank else pool_factors[:0], vectors),
                sources,
                self.paths.self_score,
                barred,
                hidden,
                hidden_prior[block],
                self.clues.suggestions(sources, hidden, barred),
                queries.targets.part(block),
                SHORTLIST,
            )
            owners, (by_paths, strongest, fired, rule) = rows.owners(), sums[:, reached]
            parts, by_prior = self.prior.parts[rows.entities], self._pool.prior[rows.entities]
            is_hidden = rows.entities == hidden[owners]
            parts[is_hidden] = hidden_parts[block][owners[is_hidden]]
            by_prior[is_hidden] = hidden_prior[block][owners[is_hidden]]
            is_source = rows.entities == sources[owners]
            by_graph = by_paths + by_prior + self.paths.self_score * is_source - totals[owners, 0]
            busy = np.log1p(known.lengths())[owners] / 4
            columns = {
                "path score": by_paths,
                "reached": by_paths != 0,
                "damped path score": np.arcsinh(by_paths),
                "strongest path": strongest,
                "paths that reach": np.log1p(fired),
                "is the source": 4 * is_source,
                "type score": parts[:, 0],
                "relation score": parts[:, 1],
                "answers already": parts[:, 2],
                "times answered": parts[:, 3],
                "degree": parts[:, 4],
                "graph score": by_graph,
                "graph lead": np.maximum(by_graph, -4),
                "clear graph lead": np.maximum(by_graph, -2),
                "graph score by answers": by_graph * busy,
            }
            if self._use_relations:
                along, against, common = self.graph.profiles.closeness(self.relation, sources, hidden, rows).T
                columns |= {
                    "linked this way": 3 * (along > 0),
                    "linked the other way": 3 * (against > 0),
                    "common neighbours": np.log1p(3 * common),
                }
            if self._factors.rank:
                unit = self._factors.unit
                by_latent = rescal.dot_listed(A, vectors, rows) - np.maximum(totals[owners, 1], -50)
                by_latent = np.minimum(by_latent, 0)
                alike = rescal.likeness(unit, known, rows, _MOST_COMPARED_ANSWERS)
                kin = rescal.likeness_of_sources(unit, self._pointing, sources, rows, _MOST_COMPARED_SOURCES)
                columns |= {
                    "like its sources": 4 * kin[:, 0],
                    "like one of its sources": 4 * kin[:, 1],
                    "latent score": by_latent,
                    "latent lead": np.maximum(by_latent, -4),
                    "clear latent lead": np.maximum(by_latent, -2),
                    "latent score by answers": by_latent * busy,
                    "inverse latent score": rescal.dot_listed(
                        A, rescal.project(A, inverse_core, sources), rows
                    ),
                    "like the source": 4 * rescal.dot_listed(unit, unit[sources], rows),
                    "like the answers": 4 * alike[:, 0],
                    "like one answer": 4 * alike[:, 1],
                    "mixture": np.logaddexp(by_graph, by_latent),
                }
            features = np.zeros((len(owners), column_count(self.graph)), np.float32)
            if self.graph.has_marks:
                features[:, FIRST_CLUE:] = self.clues.features(sources, hidden, rows)
            for name, values in columns.items():
                features[:, COLUMN[name]] = values
            yield (
                block,
                Ballot(rows, listed, features, known.lengths(), self.prior.log_expected(parts), rule - 1),
            )
