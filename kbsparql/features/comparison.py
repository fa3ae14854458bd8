"""How alike two entities are by their facts, given how alike their neighbours are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kbsparql.core import matching
from kbsparql.core.arrays import Array, ids, ranges
from kbsparql.features.candidate_pairs import rows_of, scaled_rows
from kbsparql.graph.descriptions import BACK, FORTH, VALUE, WAYS, Descriptions, rarity
from kbsparql.parallel import Workers, blocks

_BLOCK = 8192
_ABSENT = 0.3  # what a relation counts that only one of the two has
_DOUBT = 0.75  # the weight of a fact that nothing matches, which every entity is given
_UNNAMED_DOUBT = 6.0
_CONFLICT = 0.5
_NAME = 1.5
_OTHER_CLASS = 0.3  # the conflict of having no class in common
_RARELY = 0.05


class Fields(NamedTuple):
    """A row for each relation that an entity has, for both entities of each of `pair_count` pairs.

    share and across are those of `Agreement`. weight: how much its facts say.
    is_shared: the other has it too. conflict: up to 1/2, where both have one value that ought to be the same.
    """

    pair_count: int
    pair: Array
    relation: Array
    share: Array
    across: Array
    weight: Array
    is_shared: Array
    conflict: Array

    def sum(self, values: Array) -> Array:
        """By pair."""
        return np.bincount(self.pair, values, self.pair_count)

    def overlap(self, wariness: float = 0.0, links_are_unknown: bool = False) -> Array:
        """The share of the two descriptions that matches, from 0 to 1.

        links_are_unknown: no neighbours have been compared yet, so a link without a match says little.
        """
        is_telling, conflict, is_value = self.is_shared, self.conflict, self.relation % len(WAYS) == VALUE
        if links_are_unknown:
            is_telling, conflict = is_telling & is_value, conflict * is_value
        matched = self.sum(self.weight * self.share)
        missed = self.sum(self.weight * (1 - self.share) * np.where(is_telling, 1, _ABSENT))
        unopposed = np.exp(self.sum(np.log1p(-_CONFLICT * conflict)))
        # Siblings have all their few links in common, so links alone must be many to convince.
        unnamed = np.exp(-2 * self.sum(self.weight * self.share * is_value))
        return unopposed * matched / (matched + missed + 2 * (_DOUBT + wariness * _UNNAMED_DOUBT * unnamed))


class Comparison:
    def __init__(self, described: Descriptions) -> None:
        self.described, facts = described, described.facts
        grams = described.grams
        holders = described.values[:, described.entity_count :].sum(axis=0) @ grams
        grams = grams @ sparse.diags_array(rarity(holders, len(described.rows)))
        self._grams = rows_of(scaled_rows(grams, grams.sum(axis=1)))
        used = described.relations.sign()
        both, users = (used.T @ used).tocoo(), used.sum(axis=0)
        self.together = np.zeros(both.shape, bool)
        self.together[both.coords] = both.data > _RARELY * np.minimum(users[both.row], users[both.col])
        # Two vocabularies may well point to the same entities, so it is the subjects that tell.
        self.together[BACK :: len(WAYS), BACK :: len(WAYS)] = self.together[
            FORTH :: len(WAYS), FORTH :: len(WAYS)
        ]
        self._sizes = np.diff(facts.first_fact)
        # Many values of one relation say less than as many values of different ones.
        groups = np.repeat(np.arange(len(self._sizes)), self._sizes)
        self._weights = np.sqrt(np.bincount(groups, facts.weight**2)).astype(np.float32)
        self._weights[described.is_name[facts.relation]] *= _NAME
        single = np.bincount(facts.relation, self._sizes == 1, len(users)) / np.maximum(users, 1)
        is_link = np.arange(len(users)) % len(WAYS) != VALUE
        self._never_across = self.together | is_link
        self._strictness = np.where(described.is_name, 1, is_link * single**2).astype(np.float32)

    def map[Result](
        self,
        summary: Callable[[Fields], Result],
        pairs: Array,
        alike: sparse.csr_array,
        workers: Workers,
        links_across: bool = False,
    ) -> list[Result]:
        """The summary of each block of pairs. alike: that of `matching.agree`.

        links_across: as literals always do, links may match those of another predicate.
        """
        rows, barred = rows_of(alike), self.together if links_across else self._never_across
        parts = blocks(len(pairs), _BLOCK) or [slice(0)]
        return workers.map(
            lambda block: summary(self._fields(pairs[block], rows, barred)), parts, "Comparing"
        )

    def _fields(self, pairs: Array, alike: matching.Rows, barred: Array) -> Fields:
        facts, both_ways = self.described.facts, ids(np.vstack([pairs, pairs[:, ::-1]]))
        starts = facts.first_group[both_ways[:, 0]]
        counts = facts.first_group[both_ways[:, 0] + 1] - starts
        groups = ranges(starts, counts)
        found = matching.Agreement(*(np.empty(len(groups), it) for it in (np.float32, np.int32, np.int32)))
        matching.agree(facts, self._grams, alike, barred, both_ways, found)
        relation, weight = facts.relation[groups], self._weights[groups]
        is_one_each = (found.others == 1) & (self._sizes[groups] == 1)
        conflict = is_one_each * self._strictness[relation] * np.minimum(weight, 1) / 2
        conflict[(relation == self.described.typing) & (found.others > 0)] = _OTHER_CLASS
        conflict *= np.maximum(0, 1 - 2 * found.share)
        pair = np.repeat(np.tile(np.arange(len(pairs)), 2), counts)
        return Fields(
            len(pairs), pair, relation, found.share, found.across, weight, found.others > 0, conflict
        )
