"""The latent family: RESCAL factors, trained by sampled softmax."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kbsparql.core import rescal
from kbsparql.core.arrays import Array, ids
from kbsparql.core.solver import MARGIN
from kbsparql.features.settings import Effort
from kbsparql.graph.evidence import Evidence
from kbsparql.parallel import Workers, blocks, progress, random_stream

_BATCH = 256
_RIVALS = 512
_BATCHES_PER_ROUND = 8
_RATE = 0.1
_CORE_RATE = 0.03
_DURA = 0.05
_INIT = 0.05
_FIRST_SQUARES = 1.0
_TYPICAL_RIVALS = _RIVALS // 2
_BATCHES_PER_EPOCH_TO_SETTLE = 500
_MOST_EXTRA_EPOCHS = 8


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

    @staticmethod
    def none(graph: Evidence) -> "Factors":
        return Factors(
            np.zeros((graph.entity_count, 0), np.float32), np.zeros((graph.relation_count, 0, 0), np.float32)
        )


def gradients(
    A: Array, core: Array, sources: Array, answers: Array, rivals: Array, bias: Array
) -> tuple[Array, Array]:
    """The gradient of one relation's batch: for the sources, answers and rivals stacked, and for its core.

    The loss is the softmax loss plus DURA (Zhang et al. 2020):
    _DURA / 2 · (|a_s|² + |a_o|² + |a_s R|² + |R a_o|²) per edge.
    """
    dura = np.float32(_DURA)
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
    """Holds factors between calls to `run`, so that training can go on when edges are added."""

    def __init__(self, graph: Evidence, effort: Effort, seed: int) -> None:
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
        self._effort, self._seed, self._runs = effort, seed, 0

    def run(self, graph: Evidence, workers: Workers, share: float = 1.0) -> Factors:
        """Train for a share of the effort's epochs, and return a copy of the factors."""
        self._runs += 1
        random = random_stream(self._seed, "batches", self._runs)
        edges = [graph.edges(relation) for relation in range(graph.relation_count)]
        sorted_answers = [np.sort(answers) for _, answers in edges]
        per_epoch = sum(math.ceil(len(answers) / _BATCH) for answers in sorted_answers)
        # A small graph has few batches in an epoch, and needs more epochs to settle.
        epochs = math.ceil(
            share
            * self._effort.epochs
            * np.clip(_BATCHES_PER_EPOCH_TO_SETTLE / per_epoch, 1, _MOST_EXTRA_EPOCHS)
        )

        def work(batch: tuple[int, Array, int]) -> tuple[Array, Array, Array]:
            relation, chosen, stream = batch
            sources, answers = (side[chosen] for side in edges[relation])
            rivals, bias = _rivals(
                graph.entity_count, sorted_answers[relation], np.random.default_rng(stream)
            )
            found = gradients(self._A, self._R[relation], sources, answers, rivals, bias)
            return np.concatenate([sources, answers, rivals]), *found

        with progress("Latent factors", epochs * per_epoch) as bar:
            for _ in range(epochs):
                batches = [
                    (relation, chosen, int(random.integers(1 << 62)))
                    for relation, (sources, _) in enumerate(edges)
                    if len(sources)
                    for chosen in np.array_split(
                        random.permutation(len(sources)), math.ceil(len(sources) / _BATCH)
                    )
                ]
                batches = [batches[i] for i in random.permutation(len(batches))]
                for block in blocks(len(batches), _BATCHES_PER_ROUND):
                    for batch, found in zip(batches[block], workers.map(work, batches[block]), strict=True):
                        self._step(batch[0], *found)
                    bar.update(block.stop - block.start)
        return Factors(self._A.copy(), self._R.copy())

    def _step(self, relation: int, entities: Array, at_entities: Array, at_core: Array) -> None:
        rescal.adagrad(self._A, self._A_history, entities, at_entities, np.float32(_RATE))
        rows = ids(np.arange(len(at_core)))
        rescal.adagrad(self._R[relation], self._R_history[relation], rows, at_core, np.float32(_CORE_RATE))


def _rivals(entity_count: int, sorted_answers: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Rivals that a batch shares, half of them answers of the relation, with their log-Q correction."""
    if entity_count <= _RIVALS:
        return ids(np.arange(entity_count)), np.full(entity_count, MARGIN, np.float32)
    typical = _TYPICAL_RIVALS
    drawn = [
        sorted_answers[random.integers(len(sorted_answers), size=typical)],
        random.integers(entity_count, size=_RIVALS - typical, dtype=np.int32),
    ]
    rivals, times = np.unique(np.concatenate(drawn), return_counts=True)
    frequency = np.searchsorted(sorted_answers, rivals, "right") - np.searchsorted(sorted_answers, rivals)
    expected = typical * frequency / len(sorted_answers) + (_RIVALS - typical) / entity_count
    return rivals, (MARGIN + np.log(times / expected)).astype(np.float32)
