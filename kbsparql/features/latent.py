"""The latent family: RESCAL factors, trained by sampled softmax."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from kbsparql.core import rescal
from kbsparql.core.arrays import Array, ids
from kbsparql.core.solver import MARGIN
from kbsparql.features.settings import Effort
from kbsparql.graph.evidence import Evidence
from kbsparql.parallel import Workers, progress, random_stream

PENALTY = 0.04

_BATCH = 256
_BATCHES_PER_ROUND = 8
_RATE = 0.1
_CORE_RATE = 0.06
_INIT = 0.05
_FIRST_SQUARES = 1.0
_WARM_UP = 0.2  # under the whole penalty from the start, factors can collapse to zero
_COOL_DOWN = 0.6
_BATCHES_PER_EPOCH_TO_SETTLE = 500
_MOST_EXTRA_EPOCHS = 8

_Batch = tuple[int, Array, Array]  # a relation, some of its edges, and random numbers to draw rivals with


@dataclass(frozen=True)
class Factors:
    """A: float32 (entities, rank). R: float32 (relations, rank, rank). Rank 0 means no latent family."""

    A: Array
    R: Array

    @property
    def rank(self) -> int:
        return int(self.A.shape[1])

    @cached_property
    def unit(self) -> Array:
        return self.A / np.maximum(np.linalg.norm(self.A, axis=1, keepdims=True), np.float32(1e-12))

    def reduced(self, rank: int) -> "Factors":
        """The same, within the `rank` directions in which entities differ most."""
        if rank >= self.rank:
            return self
        basis = np.ascontiguousarray(np.linalg.eigh(self.A.T @ self.A)[1][:, -rank:])
        return Factors(self.A @ basis, basis.T @ self.R @ basis)

    @staticmethod
    def none(graph: Evidence) -> "Factors":
        return Factors(
            np.zeros((graph.entity_count, 0), np.float32), np.zeros((graph.relation_count, 0, 0), np.float32)
        )


def gradients(
    A: Array, core: Array, sources: Array, answers: Array, rivals: Array, bias: Array, penalty: float
) -> tuple[Array, Array]:
    """The gradient of one relation's batch: for the sources, answers and rivals stacked, and for its core.

    The loss is the softmax loss plus DURA (Zhang et al. 2020):
    penalty / 2 · (|a_s|² + |a_o|² + |a_s R|² + |R a_o|²) per edge.
    """
    dura = np.float32(penalty)
    heads, tails, others = A[sources], A[answers], A[rivals]
    queries, back = heads @ core, tails @ core.T
    slopes = queries @ others.T
    own = rescal.softmax_slopes(slopes, np.einsum("ij,ij->i", queries, tails), answers, rivals, bias)[:, None]
    at_queries = slopes @ others + own * tails + dura * queries
    at_heads = at_queries @ core.T + dura * heads
    at_tails = own * queries + dura * (tails + back @ core)
    return np.concatenate([at_heads, at_tails, slopes.T @ queries]), heads.T @ at_queries + dura * (
        back.T @ tails
    )


class Trainer:
    """Holds factors between calls to `run`, so that training can branch, or go on with more edges."""

    def __init__(self, graph: Evidence, effort: Effort, seed: int, penalty: float = PENALTY) -> None:
        rank = min(effort.rank, 16 * math.ceil(graph.entity_count / 32))
        random = random_stream(seed, "factors")
        self._A = _INIT * random.standard_normal((graph.entity_count, rank), np.float32)
        self._R = random.standard_normal((graph.relation_count, rank, rank), np.float32) * np.float32(
            0.3 / math.sqrt(rank)
        )
        # Near the identity, linked entities start out alike, which suits relations with few edges.
        self._R += np.eye(rank, dtype=np.float32)
        self._A_history = np.full_like(self._A, _FIRST_SQUARES)
        self._R_history = np.full_like(self._R, _FIRST_SQUARES)
        self._effort, self._random, self.penalty = effort, random, penalty

    def factors(self) -> Factors:
        return Factors(self._A.copy(), self._R.copy())

    def run(self, graph: Evidence, workers: Workers, start: float = 0.0, end: float = 1.0) -> None:
        """Do the part of the schedule from `start` to `end`, where the whole is 0 to 1."""
        edges = [graph.edges(relation) for relation in range(graph.relation_count)]
        sorted_answers = [np.sort(answers) for _, answers in edges]
        sizes = [len(answers) for answers in sorted_answers]
        per_epoch = sum(math.ceil(size / _BATCH) for size in sizes)
        # A small graph has few batches in an epoch, and needs more epochs to settle.
        epochs = self._effort.epochs * np.clip(
            _BATCHES_PER_EPOCH_TO_SETTLE / per_epoch, 1, _MOST_EXTRA_EPOCHS
        )
        rounds = math.ceil((end - start) * epochs * per_epoch / _BATCHES_PER_ROUND)
        batches = self._batches(sizes)

        def work(penalty: float, batch: _Batch) -> tuple[Array, Array, Array]:
            relation, chosen, luck = batch
            sources, answers = (side[chosen] for side in edges[relation])
            rivals, bias = _rivals(graph.entity_count, sorted_answers[relation], luck)
            found = gradients(self._A, self._R[relation], sources, answers, rivals, bias, penalty)
            return np.concatenate([sources, answers, rivals]), *found

        for now in progress("Latent factors", items=np.linspace(start, end, rounds, endpoint=False)):
            penalty = self.penalty * min(1, now / _WARM_UP)
            pace = min(1, (1 - now) / _COOL_DOWN + 0.05)
            chosen = list(itertools.islice(batches, _BATCHES_PER_ROUND))
            for batch, found in zip(chosen, workers.map(partial(work, penalty), chosen), strict=True):
                self._step(batch[0], pace, *found)

    def _batches(self, sizes: list[int]) -> Iterator[_Batch]:
        """Epoch after epoch."""
        random = self._random
        while True:
            epoch = [
                (relation, chosen)
                for relation, size in enumerate(sizes)
                if size
                for chosen in np.array_split(random.permutation(size), math.ceil(size / _BATCH))
            ]
            for at in random.permutation(len(epoch)):
                yield *epoch[at], random.random(self._effort.rivals)

    def _step(self, relation: int, pace: float, entities: Array, at_entities: Array, at_core: Array) -> None:
        rescal.adagrad(self._A, self._A_history, entities, at_entities, np.float32(pace * _RATE))
        rows, rate = ids(np.arange(len(at_core))), np.float32(pace * _CORE_RATE)
        rescal.adagrad(self._R[relation], self._R_history[relation], rows, at_core, rate)


def _rivals(entity_count: int, sorted_answers: Array, luck: Array) -> tuple[Array, Array]:
    """Rivals that a batch shares, half of them answers of the relation, with their log-Q correction."""
    if entity_count <= len(luck):
        return ids(np.arange(entity_count)), np.full(entity_count, MARGIN, np.float32)
    half = len(luck) // 2
    drawn = sorted_answers[ids(luck[:half] * len(sorted_answers))], ids(luck[half:] * entity_count)
    rivals, times = np.unique(np.concatenate(drawn), return_counts=True)
    frequency = np.searchsorted(sorted_answers, rivals, "right") - np.searchsorted(sorted_answers, rivals)
    expected = half * (frequency / len(sorted_answers) + 1 / entity_count)
    return rivals, (MARGIN + np.log(times / expected)).astype(np.float32)
