"""How factors do on held-out links, among the same rivals every time."""

from typing import NamedTuple

import numpy as np
import scipy

from kbsparql.core.arrays import Array, distinct, ids
from kbsparql.core.walk import has_edges
from kbsparql.features.factors import Factors
from kbsparql.graph.evidence import Evidence
from kbsparql.parallel import Workers, random_stream

_MOST_LINKS = 2000
_RIVALS = 1000
_SHARPNESS = 2 ** np.arange(-2, 7.5, 0.5, dtype=np.float32)
_SHARED_LINKS = 10  # as which all relations together count, beside a relation's own


class _Scores(NamedTuple):
    own: Array  # (links, 1)
    rivals: Array  # (links, rivals), and -inf for one that is no rival of that link
    typical: int  # how many entities the rivals were drawn from

    def stood_for(self, counts: Array) -> Array:
        return counts * self.typical / max(1, self.rivals.shape[1])


class Judge:
    def __init__(self, graph: Evidence, links: Array, seed: int, workers: Workers) -> None:
        self._graph, self._seed, self._workers = graph, seed, workers
        self._links = random_stream(seed, "judge").permutation(links)[:_MOST_LINKS]
        self._relations = [2 * p + way for p in distinct(self._links[:, 1]).tolist() for way in (0, 1)]

    def reciprocal_ranks(self, factors: Factors) -> Array:
        def of(relation: int) -> Array:
            scores = self._scores(factors, relation)
            return 1 / (1 + scores.stood_for((scores.rivals >= scores.own).sum(axis=1)))

        return np.concatenate(self._workers.map(of, self._relations))

    def sharpness(self, factors: Factors) -> Array:
        """For each relation, the multiple of its scores whose softmax suits the links best."""

        def of(relation: int) -> Array:
            scores = self._scores(factors, relation)
            leads, weight = scores.rivals - scores.own, np.log(scores.stood_for(np.ones(1)).clip(1))
            totals = (scipy.special.logsumexp(times * leads, axis=1) + weight for times in _SHARPNESS)
            return np.array([np.logaddexp(0, total).sum() for total in totals])

        losses = np.zeros((len(factors.R), len(_SHARPNESS)))
        losses[self._relations] = self._workers.map(of, self._relations)
        shared = _SHARED_LINKS * losses.sum(axis=0) / (2 * len(self._links))
        return _SHARPNESS[np.argmin(losses + shared, axis=1)]

    def _scores(self, factors: Factors, relation: int) -> _Scores:
        graph, way = self._graph, relation & 1
        links = self._links[self._links[:, 1] == relation // 2]
        sources, answers = ids(links[:, 2 * way]), links[:, 2 - 2 * way]
        typical = distinct(graph.edges(relation)[1])
        rivals = np.sort(random_stream(self._seed, "judge", relation).permutation(typical)[:_RIVALS])
        queries = factors.A[sources] @ factors.R[relation]
        scores = queries @ factors.A[rivals].T
        scores[(rivals == answers[:, None]) | (rivals == sources[:, None])] = -np.inf
        pairs = np.repeat(sources, len(rivals)), np.tile(rivals, len(sources))
        scores[has_edges(graph.steps, relation, *pairs).reshape(scores.shape)] = -np.inf
        return _Scores(np.einsum("ij,ij->i", queries, factors.A[answers])[:, None], scores, len(typical))
