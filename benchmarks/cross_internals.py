"""All that the experiment on cross terms needs of kbsparql beyond its public API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy import sparse

from benchmarks.dataset import Array
from kbsparql import Model
from kbsparql.core.arrays import NOBODY, Lists, ids, offsets_of
from kbsparql.core.path_features import path_rows
from kbsparql.core.profile import Block
from kbsparql.features import vcrf
from kbsparql.features.factors import Factors
from kbsparql.model.ballot import COLUMN, Ballot, Queries
from kbsparql.model.contests import contest_rows
from kbsparql.model.families import Families
from kbsparql.model.holdout import Fold
from kbsparql.model.ranker import Ranker
from kbsparql.model.training import Training

_PRIOR = ("type score", "relation score", "answers already", "times answered", "degree", "is the source")
_PENALTY, _RATE, _EPOCHS = vcrf.Penalty(voted=0.005, uniform=0.005), 0.1, 4


@dataclass(frozen=True)
class Pairs:
    """One relation's queries, with a row for each source and candidate."""

    first_row: Array
    candidates: Array
    bias: Array  # the log of how many rivals a row stands for
    graph: Array
    vote: Array
    prior: Array  # the type score, the relation score, and four simple counts
    walks: sparse.csr_array  # per path: whether it reaches the candidate, then the root of the probability
    steps: Array  # (paths, relations): whether the path has the relation
    source_types: sparse.csr_array
    answer_types: sparse.csr_array


def pairs(ranker: Ranker, relation: int, sources: Array, answers: Array | None = None) -> Pairs:
    """Each source's shortlist. With `answers`, examples to learn from, each edge hidden from its own."""
    graph, panel, sources = ranker.graph, ranker.panel(relation), ids(sources)
    hidden = ids(np.full(len(sources), NOBODY) if answers is None else answers)
    queries = Queries.open(sources) if answers is None else Queries(sources, hidden, Lists.singles(hidden))
    ballot = Ballot.joined([part for _, part in panel.ballots(queries)])
    by_graph, by_vote = (
        ballot.features[:, COLUMN["graph score"]],
        ranker.vote.scores(relation, ballot.features),
    )
    kept, bias = np.arange(len(by_graph)), np.zeros(len(by_graph))
    if answers is not None:
        kept, bias = contest_rows(ballot, by_vote if ranker.families.factors.rank else by_graph)
    owners = ballot.rows.owners()[kept]
    rows = Lists.grouped(owners, ballot.rows.entities[kept], len(sources))

    paths, trie, walks = panel.paths.paths, panel.paths.trie, []
    for block, reach in graph.walk(trie.trie, sources, relation, hidden, panel.breadth):
        part = rows.part(block)
        size = len(part.entities)
        found = path_rows(reach, trie.nodes, trie.rules, part, np.zeros(size, np.float32), graph.entity_count)
        walks.append(
            sparse.csr_array((found.values, found.columns, found.first_entry), (size, 2 * len(paths)))
        )
    steps = np.array([np.isin(np.arange(graph.relation_count), path) for path in paths], np.float32)

    profiles = graph.profiles
    is_type = profiles.blocks == (Block.OWN_TYPES if len(graph.classes) else Block.OWN_RELATIONS)
    # Types would give away the very link that states one.
    columns = np.flatnonzero(is_type & (relation not in profiles.typing_relations))
    types, of_source, of_answer = profiles.matrix[:, columns], sources[owners], rows.entities
    if answers is not None:
        ends = (relation ^ 1, hidden, sources), (relation, sources, hidden)
        types = sparse.vstack([types, *(profiles.without_edges(*end)[:, columns] for end in ends)], "csr")
        of_source = graph.entity_count + owners
        is_end = [rows.entities == hidden[owners], rows.entities == sources[owners]]
        of_answer = np.select(is_end, [of_source + len(sources), of_source], of_answer)
    return Pairs(
        rows.offsets if answers is None else np.unique(rows.offsets),
        rows.entities,
        bias,
        by_graph[kept],
        by_vote[kept],
        ballot.features[kept][:, [COLUMN[name] for name in _PRIOR]],
        sparse.vstack(walks, "csr"),
        steps.reshape(len(paths), graph.relation_count),
        types[of_source],
        types[of_answer],
    )


def training_pairs(ranker: Ranker, relation: int, most: int) -> Pairs | None:
    """From a sample of the ranker's own edges. The factors have seen these, so they get no say."""
    graph, families = ranker.graph, ranker.families
    ends = np.column_stack(graph.edges(relation))
    ends = np.random.default_rng(0).permutation(ends[(graph.profiles.degree[ends] > 1).all(axis=1)])[:most]
    none = Factors(families.factors.A[:, :0].copy(), families.factors.R[:, :0, :0].copy())
    plain = Ranker(graph, replace(families, factors=none), ranker.vote)
    return pairs(plain, relation, ends[:, 0], ends[:, 1]) if len(ends) else None


class Stages(NamedTuple):
    """A model, and its first fold: families that were fitted without some links."""

    model: Model
    final: Ranker
    fold: Fold
    fold_on_the_rest: Ranker
    fold_on_all: Ranker

    @staticmethod
    def of(learn: Callable[[], Model]) -> Stages:
        fit_folds, folds = Training._fit_folds, []

        def remember(training: Training) -> tuple[list[Fold], list[Fold], Families]:
            fitted = fit_folds(training)
            folds.extend(fitted[0])
            return fitted

        with mock.patch.object(Training, "_fit_folds", remember):
            model = learn()
        final, fold = model._state().predictor.ranker, folds[0]
        held = set(map(tuple, fold.links.tolist()))
        rest = final.graph.without(np.flatnonzero([tuple(row) in held for row in final.graph.links.tolist()]))
        return Stages(
            model, final, fold, *(Ranker(on, fold.families, final.vote) for on in (rest, final.graph))
        )

    @property
    def relations(self) -> list[int]:
        return list(self.final.families.path_models)

    @property
    def has_classes(self) -> bool:
        return len(self.final.graph.classes) > 0

    def held_out_pairs(self, relation: int) -> Pairs | None:
        queries = self.fold.queries(relation)
        sources, answers = queries.sources, queries.targets.entities
        return pairs(self.fold_on_all, relation, sources, answers) if len(sources) else None


def fit(families: Sequence[tuple[sparse.csr_array, float]], lengths: Array, bias: Array) -> Array:
    """Weights by the Voted CRF objective. A family is its columns, and the log of how many are possible.

    The penalty is chosen on the last fifth of the examples.
    """
    rows, first_row = sparse.hstack([part for part, _ in families], "csr"), offsets_of(lengths)
    weights, random = np.zeros(rows.shape[1]), np.random.default_rng(0)
    used = np.flatnonzero(np.bincount(rows.indices, minlength=len(weights)) > 1)
    if len(used):
        family = np.repeat(np.arange(len(families)), [part.shape[1] for part, _ in families])[used]
        rows, rate = rows[:, used], np.full(len(used), _RATE)
        penalty = _PENALTY.per_feature(family, np.array([size for _, size in families]), rows[first_row[:-1]])
        examples = vcrf.examples_of(rows, first_row, bias)
        penalty = vcrf.chosen_penalty(examples, penalty, rate, _EPOCHS, random)
        weights[used] = vcrf.fit(examples, penalty, rate, _EPOCHS, random)
    return weights
