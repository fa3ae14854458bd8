"""Judging whether two entities are the same."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import Array, union
from kbsparql.features.comparison import Comparison, Fields
from kbsparql.features.likeness import Likeness
from kbsparql.graph.descriptions import Descriptions, places_in_runs
from kbsparql.graph.identities import Identities, pair_keys, pairs_of
from kbsparql.model import same_odds
from kbsparql.parallel import Workers, blocks, random_stream

_WARINESS = 0.5
_MOST_LEARNED_FROM = 12_000
_BLOCK = 100_000
_SPREAD, _RELATION_SPREAD = 3.0, 1.0  # of the priors on the weights
_MOST_NAMED = 3
_WORTH_NAMING = 0.5


class Resolver:
    """pairs: the candidates. odds: None unless enough pairs are known. known_same: how many of them.

    is_thing: a mask of the entities that can be duplicates.
    space: gives the entities' directions in a latent space. Only the odds need them.
    """

    def __init__(
        self,
        described: Descriptions,
        is_thing: Array,
        known: Identities,
        space: Callable[[], Array],
        workers: Workers,
    ) -> None:
        self._known, self._workers = known, workers
        self._wary = wary = Likeness(Comparison(described), known, _WARINESS, workers)
        self.pairs, self.odds = wary.pairs[is_thing[wary.pairs].all(axis=1)], None
        reviewed = np.append(known.accepted, known.rejected)
        status = self._status(pairs_of(union(pair_keys(self.pairs), reviewed)))
        self.known_same = int(np.isin(status, [same_odds.STATED, same_odds.ACCEPTED]).sum())
        if same_odds.is_enough(status):
            # The known pairs can tell whether this graph's crowds of look-alikes are copies.
            self._bold = bold = Likeness(wary.comparison, known, 0.0, workers)
            self._space = space()
            keys = union(pair_keys(self.pairs), pair_keys(bold.pairs[is_thing[bold.pairs].all(axis=1)]))
            self.pairs, self.odds = (
                pairs_of(keys),
                self._fitted(pairs_of(union(keys, np.append(reviewed, known.different)))),
            )

    def similarity(self, pairs: Array) -> Array:
        return self._wary.similarity(pairs, self._wary.overlap(pairs))

    def confidence(self, odds: same_odds.SameOdds, pairs: Array) -> Array:
        found = [odds.confidence(self._features(pairs[block])) for block in blocks(len(pairs), _BLOCK)]
        return np.concatenate([np.zeros(0), *found])

    def evidence(self, pairs: Array) -> list[str]:
        """The relations in which each pair agrees most, as alternatives of a property path."""
        likeness = self._bold if self.odds else self._wary
        described = likeness.comparison.described

        def named(fields: Fields) -> list[str]:
            found = self._by_relation(fields, fields.weight * fields.share).tocoo()
            order = np.lexsort((-found.data, found.row))
            pair, relation, gain = (it[order] for it in (found.row, found.col, found.data))
            place = places_in_runs(pair)
            is_named = (place < _MOST_NAMED) & (gain > _WORTH_NAMING * gain[np.arange(len(pair)) - place])
            paths: list[list[str]] = [[] for _ in range(fields.pair_count)]
            for at, one in zip(pair[is_named].tolist(), relation[is_named].tolist(), strict=True):
                paths[at].append(described.path(one))
            return list(map("|".join, paths))

        return [
            it for part in likeness.comparison.map(named, pairs, likeness.alike, self._workers) for it in part
        ]

    def _status(self, pairs: Array) -> Array:
        known = self._known
        cases = [known.are_apart(pairs), np.isin(pair_keys(pairs), known.accepted), known.are_same(pairs)]
        return np.select(cases, [same_odds.DENIED, same_odds.ACCEPTED, same_odds.STATED], same_odds.UNKNOWN)

    def _fitted(self, pairs: Array) -> same_odds.SameOdds:
        chance = np.ones(len(pairs))
        if len(pairs) > _MOST_LEARNED_FROM:
            is_unknown = self._status(pairs) == same_odds.UNKNOWN
            worth = np.where(is_unknown, 0.002 + self.similarity(pairs) ** 4, 1)
            for kind in is_unknown, ~is_unknown:
                chance[kind] = np.minimum(1, worth[kind] * _MOST_LEARNED_FROM / worth[kind].sum())
        drawn = random_stream(0, "pairs").random(len(pairs)) < chance
        features = self._features(pairs[drawn])
        spread = np.full(features.shape[1], _SPREAD)
        spread[-2 * len(self._bold.comparison.together) :] = _RELATION_SPREAD
        # The pairs among many copies of one thing are mostly all stated or all not, and so tell little each.
        status, weight = self._status(pairs[drawn]), 1 / self._bold.company(pairs[drawn])
        weight /= weight[np.isin(status, [same_odds.STATED, same_odds.ACCEPTED])].mean()
        return same_odds.fit(features, spread, status, weight / chance[drawn])

    def _by_relation(self, fields: Fields, values: Array) -> sparse.csr_array:
        shape = fields.pair_count, len(self._wary.comparison.together)
        return sparse.csr_array((values, (fields.pair, fields.relation)), shape)

    def _features(self, pairs: Array) -> sparse.csr_array:
        """Some of the pair as a whole, then how much it agrees and differs in each relation."""

        def summary(fields: Fields) -> tuple[Array, sparse.csr_array]:
            agreed = fields.share * np.minimum(fields.weight, 1)
            differed = fields.is_shared * (1 - fields.share) * np.minimum(fields.weight, 1)
            whole = (
                fields.overlap(),
                *(np.log1p(fields.sum(it)) for it in (agreed, differed, fields.conflict)),
            )
            return np.column_stack(whole), sparse.hstack(
                [self._by_relation(fields, it) for it in (agreed, differed)]
            )

        wary, bold = self._wary, self._bold
        whole, by_relation = zip(*bold.comparison.map(summary, pairs, bold.alike, self._workers), strict=True)
        totals, overlap, (ones, others) = np.vstack(whole), wary.overlap(pairs), pairs.T
        overall = (
            np.ones(len(pairs)),
            wary.similarity(pairs, overlap),
            overlap,
            wary.rivals.lead(pairs, overlap),
            wary.rivals.crowd(pairs),
            bold.similarity(pairs, totals[:, 0]),
            bold.rivals.crowd(pairs),
            totals,
            bold.shared_stand_ins(pairs),
            np.einsum("ij,ij->i", self._space[ones], self._space[others]),
            wary.comparison.described.values[ones, others],
        )
        return sparse.hstack(
            [sparse.csr_array(np.column_stack(overall)), sparse.vstack(by_relation)], format="csr"
        )
