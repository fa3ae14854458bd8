"""The type and relation families: how likely an answer is from its surroundings alone."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from kbsparql.core import linear
from kbsparql.core.arrays import Array, ids
from kbsparql.core.profile import Block, Expectation, log_expected
from kbsparql.features import vcrf
from kbsparql.graph.evidence import Evidence
from kbsparql.graph.profiles import Profiles

_RIVALS = 24
_PENALTY = vcrf.Penalty(voted=0.015, uniform=0.015)
_RATE = [0.15, 0.04, 0.08, 0.02, 0.04, 0.5, 0.04]
_EPOCHS = 2
_BARE_STRIDE = 5


def answer_rows(graph: Evidence, relation: int, sources: Array, answers: Array) -> sparse.csr_array:
    """The profiles to learn from: each answer's, without its edge.

    Real gaps often take all of an entity's values, so some are made to look like that.
    """
    bare = np.arange(len(answers)) % _BARE_STRIDE == _BARE_STRIDE - 1
    return graph.profiles.without_edges(relation, sources, answers, bare)


def is_type_column(profiles: Profiles) -> Array:
    return profiles.blocks <= Block.NEAR_TYPES


def _frequency_columns(profiles: Profiles, relation: int) -> list[int]:
    """Whether and how often an entity already answers this relation, and its degree."""
    inverse = relation ^ 1
    return [
        profiles.column(Block.OWN_RELATIONS, inverse),
        profiles.column(Block.COUNTS, inverse),
        profiles.column(Block.DEGREE),
    ]


def fit_weights(
    graph: Evidence,
    relation: int,
    answers: Array,
    true_rows: sparse.csr_array,
    families: Collection[str],
    tries_penalties: bool,
    random: np.random.Generator,
) -> Array:
    """One weight per profile column, learned from these answers and their `answer_rows`."""
    profiles, entities = graph.profiles, graph.entity_count
    # The types of an answer would give away the very link that states one.
    use_types = "types" in families and relation not in profiles.typing_relations
    usable = np.where(is_type_column(profiles), use_types, "relations" in families)
    usable[_frequency_columns(profiles, relation)] = "relations" in families

    frequency = np.bincount(graph.edges(relation)[1], minlength=entities)
    chance = (
        0.5 * frequency / frequency.sum() + 0.25 * profiles.degree / profiles.degree.sum() + 0.25 / entities
    )
    rivals = random.choice(entities, (len(answers), _RIVALS), p=chance)
    bias = np.where(rivals == answers[:, None], -50.0, -np.log(_RIVALS * chance[rivals]))
    distinct, which = np.unique(rivals, return_inverse=True)
    rows = sparse.vstack([true_rows, profiles.matrix[distinct]], format="csr")
    columns = np.flatnonzero(usable & (np.bincount(rows.indices, minlength=len(usable)) > 1))
    rows = rows[:, columns]
    layout = np.column_stack([np.arange(len(answers)), len(answers) + which.reshape(rivals.shape)])
    examples = vcrf.examples_of(
        rows[layout.ravel()],
        np.arange(len(answers) + 1) * (_RIVALS + 1),
        np.column_stack([np.zeros(len(answers)), bias]).ravel(),
    )

    family = profiles.blocks.copy()
    family[_frequency_columns(profiles, relation)] = Block.DEGREE
    log_sizes = np.log1p(np.bincount(family, minlength=len(Block)))
    penalty = _PENALTY.per_feature(family[columns], log_sizes, rows[: len(answers)])
    weights = np.zeros(len(usable), np.float32)
    fitting = np.array(_RATE)[family[columns]], max(_EPOCHS, min(20, 500 // len(answers))), random
    if tries_penalties:
        penalty = vcrf.chosen_penalty(examples, penalty, *fitting)
    weights[columns] = vcrf.fit(examples, penalty, *fitting)
    return weights


class Prior:
    """One relation's type and relation scores for every entity.

    A row of `parts` is the type score, the relation score, and the three frequency features.
    """

    PARTS = 5

    def __init__(self, graph: Evidence, relation: int, weights: Array, use_relations: bool) -> None:
        self._profiles, self._relation = graph.profiles, relation
        types = is_type_column(self._profiles)
        self.readout = np.zeros((len(weights), self.PARTS), np.float32)
        self.readout[types, 0], self.readout[~types, 1] = weights[types], weights[~types]
        self.readout[_frequency_columns(self._profiles, relation), [2, 3, 4]] = use_relations
        self.parts = self._profiles.weighed(self.readout)
        log_total = linear.log_sum(self.parts[:, 0] + self.parts[:, 1])
        self.expectation = Expectation(log_total, np.log(max(1, len(graph.edges(relation)[0]))))

    def parts_of(self, rows: sparse.csr_array) -> Array:
        return rows @ self.readout

    def parts_without_edges(self, sources: Array, answers: Array) -> Array:
        if not len(sources):
            return self.parts[:0]
        return self.parts_of(self._profiles.without_edges(self._relation, ids(sources), ids(answers)))

    def log_expected(self, parts: Array) -> Array:
        return log_expected(self.expectation, parts[:, 0], parts[:, 1])
