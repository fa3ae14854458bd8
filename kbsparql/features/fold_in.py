"""Latent factors for entities that training did not see, by its loss with all other factors fixed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from kbsparql.core import rescal
from kbsparql.core.arrays import NOBODY, Array
from kbsparql.core.solver import MARGIN
from kbsparql.features.factors import Factors
from kbsparql.features.latent import PENALTY, shared_rivals
from kbsparql.graph.evidence import Evidence
from kbsparql.graph.hierarchy import incidence
from kbsparql.options import ALS
from kbsparql.parallel import Workers, blocks, progress, random_stream

_ROUNDS = 3
_STEPS = 12
_FIRST_STEP = 0.7  # times the entity's usual length
_RIVALS = 64
_QUERIES = 1024
_QUERY_RIVALS = 512
_BATCH = 2048
_PEERS = 64  # trained entities that stand for those of a relation, or of a degree


class _Batch(NamedTuple):
    """Edges of one relation, each with a new entity at one end or both."""

    relation: int
    ends: Array  # the sources, then the answers
    new: Array  # the new entities among them, as places among all new ones
    gathering: sparse.csr_array  # (new, ends): 1 where the end is that entity


class _Queries(NamedTuple):
    """A sample of the training's queries, to which a new entity is a wrong answer."""

    vectors: Array
    log_totals: Array  # of each one's softmax, less the margin
    weight: float  # how many each stands for

    def gradient(self, rows: Array) -> Array:
        return self.weight * scipy.special.expit(rows @ self.vectors.T - self.log_totals) @ self.vectors


def folded_in(factors: Factors, trained: Evidence, graph: Evidence, before: Array, seed: int) -> Factors:
    """Factors for the entities of `graph`. before: the number of each in `trained`, or NOBODY."""
    A, new = factors.A[before], np.flatnonzero(before == NOBODY)
    A[new] = 0
    if len(new) and factors.rank:
        with Workers(1):  # for BLAS on one thread, whose sums are the same each time
            if factors.solved and factors.solved.solver == ALS:
                _solve(factors, factors.solved.penalty, graph, before == NOBODY, A)
            else:
                _Fit(factors, trained, graph, before, seed).descend(A)
    return Factors(A, factors.R, factors.solved)


def _solve(factors: Factors, penalty: float, graph: Evidence, is_new: Array, A: Array) -> None:
    """Fill in the new rows by the update of ALS. Each round reaches one link further from the known ones."""
    R, gram = factors.plain_cores, factors.A.T @ factors.A
    denominator = sum((core @ gram @ core.T for core in R), penalty * np.eye(factors.rank))
    inverse = np.linalg.inv(denominator).astype(np.float32)
    batches, longest = list(_batches(graph, is_new)), np.linalg.norm(factors.A, axis=1).max()
    for _ in range(_ROUNDS):
        rows = np.zeros_like(A[is_new])
        for batch in batches:
            half = len(batch.ends) // 2
            rows[batch.new] += batch.gathering[:, :half] @ A[batch.ends[half:]] @ R[batch.relation].T
        rows = rows @ inverse
        # The denominator knows nothing of new entities, so many that link to each other would only grow.
        A[is_new] = rows * np.minimum(1, longest / _norms(rows))


class _Fit:
    def __init__(
        self, factors: Factors, trained: Evidence, graph: Evidence, before: Array, seed: int
    ) -> None:
        self._factors, self._before, self._seed = factors, before, seed
        degrees = _degrees(graph)
        is_new = (before == NOBODY) & (degrees > 0)
        self._new, self._batches = np.flatnonzero(is_new), list(_batches(graph, is_new))
        edges = [trained.edges(relation) for relation in range(trained.relation_count)]
        # A model that was saved from a connection may have no edge of a relation.
        self._typical = [
            np.sort(answers) if len(answers) else np.arange(len(factors.A)) for _, answers in edges
        ]
        self._queries = self._sampled_queries(edges)
        self._length = _usual_lengths(factors.A, _degrees(trained), degrees[is_new])[:, None]

    def descend(self, A: Array) -> None:
        """Fill in the new rows. A step sums all edges with the same luck, so order does not matter."""
        new, length = self._new, self._length
        A[new] = rows = self._start()
        for step in progress("New entities", items=range(_STEPS)):
            luck, slope = random_stream(self._seed, "fold in", step).random(_RIVALS), np.zeros_like(rows)
            for batch in self._batches:
                slope[batch.new] += batch.gathering @ self._gradient(A, batch, luck)
            # Without this push, new entities would outrank the known answers of every hub they link to.
            for block in blocks(len(new), _BATCH):
                slope[block] += self._queries.gradient(rows[block])
            rows -= _FIRST_STEP * (1 - step / _STEPS) ** 2 * length * slope / _norms(slope)
            # Training stops short of the optimum. A longer vector would be surer of itself than those
            # that the vote and the confidence were fitted on.
            rows *= np.minimum(1, length / _norms(rows))
            A[new] = rows

    def _start(self) -> Array:
        """The mean of the trained entities in the same roles, which needs no known neighbour."""
        total, count = np.zeros((len(self._new), self._factors.rank), np.float32), np.zeros_like(self._length)
        for batch in self._batches:
            times = batch.gathering[:, len(batch.ends) // 2 :].sum(axis=1)[:, None]
            total[batch.new] += times * self._factors.A[_spread(self._typical[batch.relation])].mean(axis=0)
            count[batch.new] += times
        return total / count

    def _gradient(self, A: Array, batch: _Batch, luck: Array) -> Array:
        """At the batch's ends. Rivals are trained entities, and go by their numbers of then."""
        known, core = self._factors.A, self._factors.R[batch.relation].copy()
        rivals, bias = shared_rivals(len(known), self._typical[batch.relation], luck)
        rows = np.concatenate([A[batch.ends], known[rivals]])
        answers = self._before[batch.ends[len(batch.ends) // 2 :]]
        return rescal.gradients(rows, core, answers, rivals, bias, np.float32(PENALTY))[0][: len(batch.ends)]

    def _sampled_queries(self, edges: list[tuple[Array, Array]]) -> _Queries:
        A, R = self._factors.A, self._factors.R
        stride = 1 + sum(len(sources) for sources, _ in edges) // _QUERIES
        luck = random_stream(self._seed, "fold in queries").random(_QUERY_RIVALS)
        vectors, log_totals, passed = [], [], 0
        for relation, (sources, answers) in enumerate(edges):
            chosen = np.arange(-passed % stride, len(sources), stride)
            passed += len(sources)
            if len(chosen):
                rivals, bias = shared_rivals(len(A), self._typical[relation], luck)
                queries = A[sources[chosen]] @ R[relation]
                true_scores = np.einsum("ij,ij->i", queries, A[answers[chosen]])
                scores = np.where(rivals == answers[chosen, None], -np.inf, queries @ A[rivals].T + bias)
                log_totals.append(np.logaddexp(true_scores, scipy.special.logsumexp(scores, axis=1)) - MARGIN)
                vectors.append(queries)
        return _Queries(np.concatenate(vectors), np.concatenate(log_totals), stride)


def _batches(graph: Evidence, is_new: Array) -> Iterator[_Batch]:
    place = np.cumsum(is_new) - 1
    for relation in range(graph.relation_count):
        sources, answers = graph.edges(relation)
        chosen = np.flatnonzero(is_new[sources] | is_new[answers])
        for block in blocks(len(chosen), _BATCH):
            ends = np.concatenate([sources[chosen[block]], answers[chosen[block]]])
            at = np.flatnonzero(is_new[ends])
            new, which = np.unique(place[ends[at]], return_inverse=True)
            yield _Batch(relation, ends, new, incidence(which, at, (len(new), len(ends))))


def _degrees(graph: Evidence) -> Array:
    sources = [graph.edges(relation)[0] for relation in range(graph.relation_count)]
    return np.bincount(np.concatenate(sources), minlength=graph.entity_count)


def _usual_lengths(A: Array, trained_degrees: Array, degrees: Array) -> Array:
    """For each degree, the mean length of the trained vectors whose degree is the same or next to it."""
    order = np.argsort(trained_degrees, kind="stable")
    ordered = trained_degrees[order]
    distinct, which = np.unique(degrees, return_inverse=True)
    starts, ends = np.searchsorted(ordered, distinct), np.searchsorted(ordered, distinct, "right")
    peers = (order[max(0, start - 2) : end + 2] for start, end in zip(starts, ends, strict=True))
    return np.array([_norms(A[_spread(own)]).mean() for own in peers], np.float32)[which]


def _spread(entities: Array) -> Array:
    return entities[:: 1 + len(entities) // _PEERS]


def _norms(rows: Array) -> Array:
    return np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
